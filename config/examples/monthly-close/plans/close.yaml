variables:
  - {name: MONTH, type: text, default: "2027-01"}
  - name: IMBALANCE
    type: number
    connection: finance
    refresh: |
      select coalesce(round(sum(amount), 2), 0) from ledger where entity = :ENTITY and month = :MONTH

scenarios:
  - name: EXTRACT_LEDGER
    steps:
      - name: Clear
        connection: finance
        sql: delete from ledger where entity = :ENTITY and month = :MONTH
      - name: Extract
        copy:
          connection: source    # The data source of the record that includes this entity.
          query: |
            select company as entity, month, account, amount, currency from posting
            where company = :ENTITY and month = :MONTH
        into: {connection: finance, table: ledger}

  - name: CONVERT_TO_EURO
    steps:
      - connection: finance
        sql: |
          update ledger set amount = ledger.amount * rate.in_euro, currency = 'EUR' from rate
          where rate.currency = ledger.currency and entity = :ENTITY and month = :MONTH

  - name: CHECK_BALANCE
    steps:
      - {name: Sum, refresh: IMBALANCE}
      - {name: Balanced, evaluate: IMBALANCE == 0, if_true: end, if_false: Complain}
      - {name: Complain, raise: The ledger does not balance}

  - name: LOCK_MONTH
    steps:
      - connection: finance
        sql: insert into closed values (:ENTITY, :MONTH) on conflict do nothing

plans:
  - name: CLOSE
    root:
      serial:
        - run: CHECK_BALANCE
        - run: LOCK_MONTH

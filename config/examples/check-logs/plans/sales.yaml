variables:
  - {name: SERVICE, default: "http://127.0.0.1:8080/"}
  - {name: PARENT, type: number}
  - name: INSERTED
    type: number
    connection: repository
    refresh: select coalesce(nb_ins, 0) from snp_session where sess_no = :PARENT
  - name: UPDATED
    type: number
    connection: repository
    refresh: select coalesce(nb_upd, 0) from snp_session where sess_no = :PARENT

scenarios:
  - name: LOAD_SALES
    steps:
      - name: Load
        connection: dw
        sql: |
          create table if not exists sales (id integer primary key, amount numeric);
          insert or ignore into sales values (1, 9.50), (2, 20.00);
      - {name: Check, call: CHECK_LOGS_PKG, with: {PARENT: session.no, SERVICE: SERVICE}}

  - name: CHECK_LOGS_PKG
    description: Fails if the session PARENT has neither inserted nor updated a row.
    steps:
      - {name: Inserts, refresh: INSERTED}
      - {name: Updates, refresh: UPDATED}
      - {name: Empty, evaluate: INSERTED == 0 and UPDATED == 0, if_true: Report, if_false: end}
      # The session must fail for the right reason even if the service is down.
      - {name: Report, http: "{{ SERVICE }}?session={{ PARENT }}", ko: Raise}
      - {name: Raise, raise: "Session {{ PARENT }} inserted and updated no rows"}

variables:
  - {name: BROKEN, default: nothing}

scenarios:
  - name: PREPARE
    steps:
      - {name: Create, connection: dw, sql: create table if not exists loads (team text)}

  - name: FIN_LEDGER
    steps:
      - {name: Broken, evaluate: BROKEN == "finance", if_true: Fail, if_false: Insert}
      - {name: Fail, raise: The ledger is locked}
      - {name: Insert, connection: dw, sql: insert into loads values ('finance')}

  - name: SALES_ORDERS
    steps:
      - {name: Broken, evaluate: BROKEN == "sales", if_true: Fail, if_false: Insert}
      - {name: Fail, raise: The order file is missing}
      - {name: Insert, connection: dw, sql: insert into loads values ('sales')}

plans:
  - name: NIGHTLY
    root:
      serial:
        - run: PREPARE
        - parallel: [{run: FIN_LEDGER}, {run: SALES_ORDERS}]

# A sample plan, to be replaced by your own.
#
#   loadwatch run NIGHTLY                  succeeds
#   loadwatch run NIGHTLY --var ROWS=0     fails
#   loadwatch watch --once                 mails the failure
#   loadwatch agent --watch                keeps the schedules, with the watcher beside it

variables:
  - {name: ROWS, type: number, default: 3}

scenarios:
  - name: LOAD_SALES
    steps:
      - name: Prepare
        connection: dw
        sql: create table if not exists sales (day text, amount integer)
      - name: Insert
        connection: dw
        sql: |
          insert into sales
          select :run.day, column1 from (values (1), (2), (3)) where column1 <= :ROWS
      - {name: Any, evaluate: session.inserts > 0, if_true: end, if_false: Complain}
      - {name: Complain, raise: The source had no sales}

plans:
  - name: NIGHTLY
    description: Loads the day's sales.
    # schedule: "0 2 * * *"
    root:
      serial:
        - run: LOAD_SALES

# What the journals beside this folder were made from. Never edit it.
variables:
  - {name: DAY, type: date, default: 2027-01-01}
  - {name: N, type: number, default: 0}
  - {name: KEY, secret: true}
  - {name: TRACED, type: number, connection: dw, refresh: select count(*) from trace}

scenarios:
  - {name: A, steps: [{connection: dw, sql: "insert into trace values ('A', :DAY)"}]}
  - {name: LAST, steps: [{connection: dw, sql: "insert into trace values (:run.day, :TRACED)"}]}
  - {name: FAIL, steps: [{name: Boom, raise: It broke}]}
  - name: FLAKY
    steps:
      - name: Tasks
        connection: dw
        transaction: false
        sql: |
          insert into trace values ('before', null);
          insert into mended values (1);
          insert into trace values ('after', null);
  - name: EVERY_KIND
    steps:
      - {name: Sql, connection: dw, sql: "insert into trace values ('sql', null)"}
      - {name: File, connection: dw, sql_file: one.sql}
      - name: Copy
        copy: {connection: dw, query: "select 'copy' as name"}
        into: {connection: dw, table: trace}
      - {name: Command, command: [echo, {value: KEY}], env: {DAY: {value: DAY}}}
      - {name: Python, python: "builtins:dict", with: {inserts: 2}}
      - {name: Set, set: {N: N + 5}}
      - {name: Refresh, refresh: TRACED}
      - {name: Evaluate, evaluate: N > 0, if_true: Call, if_false: Mail}
      - {name: Mail, mail: {to: etl@example.com, subject: "{{ DAY }}"}}
      - {name: Http, http: "https://bi.example.com/refresh"}
      - {name: Raise, raise: Not reached}
      - {name: Call, call: FLAKY}
      - {name: End, connection: dw, sql: "insert into trace values ('N', :N)"}
  - name: SLOW
    steps:
      - name: Count
        connection: dw
        transaction: false
        sql: |
          insert into trace with recursive n(i) as (select 1 union all select i + 1 from n)
          select 'slow', max(i) from (select i from n limit (select max(x) from size))
  - name: HOLD
    concurrency: {violation: wait, poll: 100ms}
    steps:
      - {name: Before, connection: dw, sql: "insert into trace values ('held', null)"}
      - {name: Wait, command: [sh, -c, "until [ -e go ]; do sleep 0.02; done"]}
      - {name: After, connection: dw, sql: "insert into trace values ('released', null)"}

plans:
  - name: SCHEDULED
    folder: Finance
    keywords: [finance]
    schedule: {cron: "0 2 * * *", missed: all, variables: {DAY: 2027-02-02}}
    root: {serial: [{run: A}, {run: DIM_NAME}, {run: FACT_NAME}]}
  - name: BROKEN
    root:
      exception: TELL
      serial:
        - parallel: [{run: A}, {run: FAIL, exception_behavior: ignore}, {run: A, enabled: false}]
        - {run: FAIL, name: Completed}
        - case: TRACED
          refresh: TRACED
          when: [{is: "> 0", then: [{run: EVERY_KIND, restart: failed_task}, {run: LAST}]}]
          else: []
    exceptions: {TELL: [{run: A}]}
  - name: PRUNED
    log_sessions: error
    root: {serial: [{run: FLAKY}, {run: A}]}
  - name: RUNNING
    root: {serial: [{run: A}, {run: HOLD, restart: failed_step}]}

warehouse:
  - mart: RETAIL
    groups:
      - name: COMMERCIAL
        models:
          - name: NAMES
            dimensions:
              - name: DIM_NAME
                source: {connection: dw, query: "select 1 as id, 'one' as name"}
                target: {connection: dw, table: dim_name}
                key: [id]
            facts:
              - name: FACT_NAME
                source: {connection: dw, query: "select 1 as id, 5 as amount"}
                target: {connection: dw, table: fact_name}
                key: [id]
                process: full

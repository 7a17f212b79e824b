variables:
  - {name: ADMINS, default: "etl@example.com; dba@example.com"}

scenarios:
  - name: LOAD_ORDERS
    description: Fails, because its tables do not exist.
    steps:
      - {name: Insert, connection: dw, sql: insert into orders select * from stage_orders}

  - name: PKG_EMAIL_NOTIFICATION
    version: "001"
    description: Mails the failure that it was started for.
    steps:
      # `failure` is handed over by the run, so no other plan's error can take its place.
      - name: Send
        mail:
          to: "{{ ADMINS }}"
          subject: "Error occurred on session : {{ failure.session_name or failure.step }}({{ failure.session_no }})"
          body: |
            {{ run.plan }} ({{ run.id }}), run {{ run.number }}, failed at {{ failure.step }}.

            {{ failure.message }}

plans:
  - name: DAILY
    root:
      exception: NOTIFY
      serial:
        - run: LOAD_ORDERS
    exceptions:
      NOTIFY:
        - {run: PKG_EMAIL_NOTIFICATION, version: "001"}

# In `loadwatch demo --serve`, this plan is having a slow night and will miss its deadline.

plans:
  - name: FINANCE
    description: Closes the day's books.
    root:
      name: Close
      serial:
        - run: EXTRACT_LEDGER
        - name: Prepare
          parallel:
            - run: CONVERT_CURRENCIES
            - run: MATCH_INVOICES
        - run: POST_BALANCES
        - run: BUILD_CUBE

scenarios:
  - {name: EXTRACT_LEDGER, steps: [{name: Extract, connection: dw, sql: select 1}]}
  - {name: CONVERT_CURRENCIES, steps: [{name: Convert, connection: dw, sql: select 1}]}
  - {name: MATCH_INVOICES, steps: [{name: Match, connection: dw, sql: select 1}]}
  - {name: POST_BALANCES, steps: [{name: Post, connection: dw, sql: select 1}]}
  - {name: BUILD_CUBE, steps: [{name: Build, connection: dw, sql: select 1}]}

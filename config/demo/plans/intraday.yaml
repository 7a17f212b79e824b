# What `loadwatch demo --serve` keeps running.

plans:
  - name: INTRADAY
    description: Fetches the web shop's orders and the stock levels.
    root:
      name: Feeds
      serial:
        - parallel:
            - run: FETCH_ORDERS
            - run: FETCH_STOCK

scenarios:
  - name: FETCH_ORDERS
    steps:
      - {name: Download, python: "feeds:download", with: {rows: 900}}

  - name: FETCH_STOCK
    steps:
      - {name: Download, python: "feeds:download", with: {rows: 4000, failure_rate: 0.15}}

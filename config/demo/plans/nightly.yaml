# A night on which no returns have arrived, and one sale has arrived twice.

plans:
  - name: NIGHTLY
    description: Loads yesterday's trade into the warehouse.
    root:
      name: Night
      serial:
        - run: STAGE_SOURCES
        - name: Dimensions
          parallel:
            - run: LOAD_CUSTOMERS
            - run: LOAD_PRODUCTS
        - name: Facts
          serial:
            - run: LOAD_RETURNS
            - run: LOAD_SALES
        - run: PUBLISH_REPORTS

scenarios:
  - name: STAGE_SOURCES
    steps:
      - name: Create tables
        connection: dw
        sql: |
          create table if not exists stage_sales (order_no integer, customer integer, product integer, amount real);
          create table if not exists stage_returns (order_no integer);
          create table if not exists customers (id integer primary key);
          create table if not exists products (id integer primary key);
          create table if not exists returns (order_no integer);
          create table if not exists sales (order_no integer unique, customer integer, product integer, amount real);
          create table if not exists revenue (product integer primary key, amount real);
      - name: Fetch yesterday's files
        connection: dw
        sql: |
          delete from stage_sales;
          insert into stage_sales
            with recursive n(i) as (select 1 union all select i + 1 from n where i < 5000)
            select i, i % 1200, i % 340, 5 + i % 90 from n;
          insert into stage_sales select * from stage_sales where order_no = 4711;

  - name: LOAD_CUSTOMERS
    steps:
      - name: Merge customers
        connection: dw
        sql: replace into customers select distinct customer from stage_sales

  - name: LOAD_PRODUCTS
    steps:
      - name: Merge products
        connection: dw
        sql: replace into products select distinct product from stage_sales

  - name: LOAD_RETURNS
    steps:
      - name: Insert returns
        connection: dw
        sql: insert into returns select * from stage_returns

  - name: LOAD_SALES
    steps:
      - name: Drop rows without an amount
        connection: dw
        sql: delete from stage_sales where amount is null
      - name: Insert sales
        connection: dw
        sql: insert into sales select * from stage_sales

  - name: PUBLISH_REPORTS
    steps:
      - name: Sum revenue
        connection: dw
        sql: replace into revenue select product, sum(amount) from sales group by product

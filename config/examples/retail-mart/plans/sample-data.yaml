scenarios:
  - name: SET_UP
    description: Creates the shop with a few rows, and the empty warehouse.
    steps:
      - name: Shop
        connection: shop
        sql: |
          create table customer (id integer primary key, name text, city text);
          create table product (sku text primary key, name text, price numeric, on_hand integer);
          create table sale (
            id integer primary key, day date, customer_id integer, sku text, quantity integer
          );
          insert into customer values (501, 'Ada', 'Turin'), (502, 'Bo', 'Malmö');
          insert into product values ('TEA', 'Green tea', 4.50, 40), ('MUG', 'Mug', 9.00, 12);
          insert into sale values
            (1, '2027-01-04', 501, 'TEA', 2),
            (2, '2027-01-04', 502, 'MUG', 1),
            (3, '2027-01-04', null, 'TEA', 1);
      - name: Warehouse
        connection: dw
        sql: |
          create table dim_customer (
            customer_key integer primary key, id integer not null unique, name text, city text
          );
          create table dim_product (
            product_key integer primary key, sku text not null unique, name text, price numeric
          );
          create table fact_sale (
            id integer primary key, day date, customer_key integer not null,
            product_key integer not null, quantity integer
          );
          create table fact_stock (product_key integer primary key, on_hand integer);

  - name: TRADE
    description: A day in the shop. One customer moves, and a new one buys a mug.
    steps:
      - connection: shop
        sql: |
          update customer set city = 'Genoa' where id = 501;
          insert into customer values (499, 'Cy', 'Ghent');
          insert into sale values (4, '2027-01-05', 499, 'MUG', 1);
          update product set on_hand = on_hand - 1 where sku = 'MUG';

scenarios:
  - name: SET_UP
    description: Creates two small ledgers, and the empty tables of the close.
    steps:
      - name: Europe
        connection: erp_europe
        sql: |
          create table posting (company text, month text, account text, amount numeric, currency text);
          insert into posting values
            ('IT01', '2027-01', 'Cash', 120, 'EUR'), ('IT01', '2027-01', 'Sales', -120, 'EUR'),
            ('DE01', '2027-01', 'Cash', 310, 'EUR'), ('DE01', '2027-01', 'Sales', -310, 'EUR'),
            ('FR01', '2027-01', 'Cash', 75, 'EUR'), ('FR01', '2027-01', 'Sales', -75, 'EUR');
      - name: Americas
        connection: erp_americas
        sql: |
          create table posting (company text, month text, account text, amount numeric, currency text);
          insert into posting values
            ('US01', '2027-01', 'Cash', 200, 'USD'), ('US01', '2027-01', 'Sales', -200, 'USD');
      - name: Finance
        connection: finance
        sql: |
          create table ledger (entity text, month text, account text, amount numeric, currency text);
          create table rate (currency text primary key, in_euro numeric);
          create table closed (entity text, month text, primary key (entity, month));
          insert into rate values ('USD', 0.9);

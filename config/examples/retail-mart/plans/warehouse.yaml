warehouse:
  - mart: RETAIL
    groups:
      - name: COMMERCIAL
        models:
          - name: SALES
            dimensions:
              - name: DIM_CUSTOMER
                source: {connection: shop, query: "select id, name, city from customer"}
                target: {connection: dw, table: dim_customer}
                key: [id]
                surrogate_key: customer_key
                on_failure: continue    # A sale is worth having even before its customer is known.
              - &product
                name: DIM_PRODUCT
                source: {connection: shop, query: "select sku, name, price from product"}
                target: {connection: dw, table: dim_product}
                key: [sku]
                surrogate_key: product_key
            facts:
              - name: FACT_SALE
                source:
                  connection: shop
                  query: select id, day, customer_id, sku, quantity from sale
                target: {connection: dw, table: fact_sale}
                key: [id]
                lookups:
                  - {dimension: DIM_CUSTOMER, by: customer_id, into: customer_key, unknown: -1}
                  - {dimension: DIM_PRODUCT, by: sku, into: product_key}
      - name: LOGISTICS
        models:
          - name: STOCK
            dimensions: [*product]      # Shared with SALES, and loaded once in a job that has both.
            facts:
              - name: FACT_STOCK
                source: {connection: shop, query: "select sku, on_hand from product"}
                target: {connection: dw, table: fact_stock}
                process: full
                lookups:
                  - {dimension: DIM_PRODUCT, by: sku, into: product_key}

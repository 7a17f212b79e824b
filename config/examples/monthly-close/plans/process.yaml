entities:
  GROUP:
    EUROPE: [IT01, DE01, FR01]
    AMERICAS: [US01]

domains:
  FINANCE:
    LEDGER: [EXTRACT_LEDGER]
    CURRENCY: [CONVERT_TO_EURO]

jobs:
  CLOSING: [CLOSE]

processes:
  - name: MONTHLY
    records:
      - {sorting: 10, action: include, entity: EUROPE, domain: LEDGER, source: erp_europe, description: European ledger}
      - {sorting: 20, action: include, entity: AMERICAS, domain: FINANCE, source: erp_americas, description: American ledger}
      - {sorting: 30, action: include, entity: GROUP, all_jobs: true}
      - {sorting: 40, action: exclude, entity: FR01, job: CLOSING, description: Closes by quarter}

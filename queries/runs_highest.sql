-- The highest plan instance number.
-- Runs: at the first start, and when the newest plan run has gone
SELECT MAX(r.I_LP_INST) AS row_no
FROM {schema}SNP_LPI_RUN r
WHERE r.I_LP_INST < 9000000000000000000

-- Plan runs changed in the last minute.
-- Runs: every 2 seconds, only where LAST_DATE is indexed
SELECT r.I_LP_INST AS row_no, r.LAST_DATE AS touched
FROM {schema}SNP_LPI_RUN r
WHERE r.LAST_DATE >= :since AND r.LAST_DATE <= :until

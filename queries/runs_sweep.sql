-- Failed, unfinished and recent plan runs. It may scan the table.
-- Runs: every sweep
SELECT r.I_LP_INST AS row_no, r.NB_RUN AS run_no, r.STATUS AS status, r.GLOBAL_ID AS global_id,
       r.START_DATE AS created, i.LOAD_PLAN_NAME AS row_name, NULL AS restarts, r.END_DATE AS ended
FROM {schema}SNP_LPI_RUN r
LEFT JOIN {schema}SNP_LP_INST i ON i.I_LP_INST = r.I_LP_INST
WHERE r.STATUS NOT IN ('D', 'M') OR r.STATUS IS NULL OR r.END_DATE >= :since
   OR (r.END_DATE IS NULL AND r.START_DATE >= :since)

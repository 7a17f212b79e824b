-- Failed, unfinished and recent sessions. It may scan the table.
-- Runs: every sweep
SELECT s.SESS_NO AS row_no, 0 AS run_no, s.SESS_STATUS AS status, s.GLOBAL_ID AS global_id,
       s.FIRST_DATE AS created, s.SESS_NAME AS row_name, s.NB_RUN AS restarts, s.SESS_END AS ended
FROM {schema}SNP_SESSION s
WHERE s.SESS_STATUS NOT IN ('D', 'M') OR s.SESS_STATUS IS NULL OR s.SESS_END >= :since
   OR (s.SESS_END IS NULL AND s.SESS_BEG >= :since)

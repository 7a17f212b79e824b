-- How many of these sessions are still unfinished, by primary key.
-- Runs: every 2 seconds, while over 500 sessions have been unfinished for days
SELECT COUNT(*) AS unfinished
FROM {schema}SNP_SESSION s
WHERE s.SESS_NO IN :numbers AND (s.SESS_STATUS NOT IN ('D', 'M', 'E') OR s.SESS_STATUS IS NULL)

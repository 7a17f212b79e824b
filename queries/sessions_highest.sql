-- The highest session number.
-- Runs: at the first start, and when the newest session has gone
SELECT MAX(s.SESS_NO) AS row_no
FROM {schema}SNP_SESSION s
WHERE s.SESS_NO < 9000000000000000000

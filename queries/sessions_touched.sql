-- Sessions changed in the last minute.
-- Runs: every 2 seconds, only where LAST_DATE is indexed
SELECT s.SESS_NO AS row_no, s.LAST_DATE AS touched
FROM {schema}SNP_SESSION s
WHERE s.LAST_DATE >= :since AND s.LAST_DATE <= :until

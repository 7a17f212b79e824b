-- Sessions changed in the last seconds.
-- Runs: every 2 seconds, only where LAST_DATE is indexed
SELECT s.SESS_NO AS row_no
FROM {schema}SNP_SESSION s
WHERE s.LAST_DATE >= :since AND s.LAST_DATE <= :until

-- The failed sessions that sessions have called, by a range of the primary key.
-- Runs: once for each new failure whose own message names no cause
SELECT s.SESS_NO AS row_no, s.PARENT_SESS_NO AS parent_no
FROM {schema}SNP_SESSION s
WHERE s.SESS_NO > :lowest AND s.PARENT_SESS_NO IN :numbers AND s.SESS_STATUS = 'E'

-- The error text of sessions, by primary key.
-- Runs: once for each new failure
SELECT s.SESS_NO AS row_no, s.ERROR_MESSAGE AS message, s.I_TXT_SESS_MESS AS text_no,
       s.SESS_MESS AS short_message
FROM {schema}SNP_SESSION s
WHERE s.SESS_NO IN :numbers

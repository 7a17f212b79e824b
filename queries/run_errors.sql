-- The error text of plan runs, by primary key.
-- Runs: once for each new failure of a plan run
SELECT r.I_LP_INST AS row_no, r.NB_RUN AS run_no, r.ERROR_MESSAGE AS message,
       r.I_TXT_MESS AS text_no, NULL AS short_message
FROM {schema}SNP_LPI_RUN r
WHERE r.I_LP_INST IN :numbers AND r.STATUS = 'E'

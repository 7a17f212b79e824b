-- The exception steps that a plan instance has run, by primary key.
-- Runs: when somebody opens a plan run in the console
SELECT l.I_LP_STEP AS handled_no, l.I_LP_STEP_EXCEPT AS step_no, l.NB_RUN AS run_no,
       l.STATUS AS status, l.SESS_NO AS row_no, l.START_DATE AS began, l.END_DATE AS ended,
       l.NB_INS AS inserts, l.NB_UPD AS updates
FROM {schema}SNP_LPI_EXC_LOG l
WHERE l.I_LP_INST IN :numbers

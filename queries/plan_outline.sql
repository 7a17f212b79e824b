-- The steps of a plan instance with their times, by primary key.
-- Runs: when somebody opens a plan run in the console
SELECT p.I_LP_STEP AS step_no, p.PAR_I_LP_STEP AS parent_no, p.STEP_ORDER AS turn,
       p.LP_STEP_NAME AS step_name, p.LP_STEP_TYPE AS step_type, l.NB_RUN AS run_no,
       l.STATUS AS status, l.SESS_NO AS row_no, l.START_DATE AS began, l.END_DATE AS ended,
       l.NB_INS AS inserts, l.NB_UPD AS updates
FROM {schema}SNP_LPI_STEP p
LEFT JOIN {schema}SNP_LPI_STEP_LOG l ON l.I_LP_INST = p.I_LP_INST AND l.I_LP_STEP = p.I_LP_STEP
WHERE p.I_LP_INST IN :numbers

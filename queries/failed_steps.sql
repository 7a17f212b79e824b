-- The failed steps of sessions, with their error text.
-- Runs: once for each new failure
SELECT l.SESS_NO AS row_no, l.NNO AS step_no, l.NB_RUN AS run_no, l.EXECUTION_ORDER AS turn,
       b.STEP_NAME AS step_name, o.STEP_NAME AS older_name, l.ERROR_MESSAGE AS message,
       l.I_TXT_STEP_MESS AS text_no, l.STEP_MESS AS short_message,
       b.RES_NAME AS target_name, o.RES_NAME AS older_target
FROM {schema}SNP_STEP_LOG l
LEFT JOIN {schema}SNP_SB_STEP b ON b.SB_NO = l.SB_NO AND b.NNO = l.NNO
LEFT JOIN {schema}SNP_SESS_STEP o ON o.SESS_NO = l.SESS_NO AND o.NNO = l.NNO
WHERE l.SESS_NO IN :numbers AND l.STEP_STATUS = 'E'

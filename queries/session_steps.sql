-- The steps of sessions. 12c keeps their names in SNP_SB_STEP, and 11g in SNP_SESS_STEP.
-- Runs: once for each finished session that a rule on steps matches
SELECT l.SESS_NO AS row_no, l.NNO AS step_no, l.NB_RUN AS run_no, l.STEP_STATUS AS status,
       b.STEP_NAME AS step_name, o.STEP_NAME AS older_name, l.NB_INS AS inserts,
       l.NB_UPD AS updates, l.NB_DEL AS deletes, l.NB_ERR AS rejects
FROM {schema}SNP_STEP_LOG l
LEFT JOIN {schema}SNP_SB_STEP b ON b.SB_NO = l.SB_NO AND b.NNO = l.NNO
LEFT JOIN {schema}SNP_SESS_STEP o ON o.SESS_NO = l.SESS_NO AND o.NNO = l.NNO
WHERE l.SESS_NO IN :numbers

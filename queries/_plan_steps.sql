SELECT l.I_LP_INST AS instance_no, l.NB_RUN AS run_no, l.I_LP_STEP AS step_no, l.SESS_NO AS row_no,
       l.STATUS AS status, p.LP_STEP_NAME AS step_name, p.SCEN_NAME AS job_name,
       p.CONTEXT_CODE AS context_code, l.SESS_KEYWORDS AS keywords, l.START_DATE AS began,
       l.END_DATE AS ended, l.DURATION AS seconds, l.NB_INS AS inserts, l.NB_UPD AS updates,
       l.NB_DEL AS deletes, l.NB_ERR AS rejects
FROM {schema}SNP_LPI_STEP_LOG l
LEFT JOIN {schema}SNP_LPI_STEP p ON p.I_LP_INST = l.I_LP_INST AND p.I_LP_STEP = l.I_LP_STEP

-- The plan runs that started as exception handlers sessions. 11g has no index on SESS_NO, so the runs are narrowed by date.
-- Runs: when a poll finds new or changed sessions
SELECT l.SESS_NO AS row_no, l.I_LP_INST AS instance_no, l.NB_RUN AS run_no,
       i.LOAD_PLAN_NAME AS plan_name, l.I_LP_STEP_EXCEPT AS step_no, l.I_LP_STEP AS handled_no
FROM {schema}SNP_LPI_EXC_LOG l
JOIN {schema}SNP_LPI_RUN r ON r.I_LP_INST = l.I_LP_INST AND r.NB_RUN = l.NB_RUN
LEFT JOIN {schema}SNP_LP_INST i ON i.I_LP_INST = l.I_LP_INST
WHERE l.SESS_NO IN :numbers AND (r.END_DATE IS NULL OR r.END_DATE >= :since)

-- The steps of plan instances, by primary key.
-- Runs: once for each plan instance, and again when it is restarted
SELECT p.I_LP_INST AS instance_no, p.I_LP_STEP AS step_no, p.PAR_I_LP_STEP AS parent_no,
       p.STEP_ORDER AS turn, p.LP_STEP_NAME AS step_name, p.LP_STEP_TYPE AS step_type,
       p.IND_ENABLED AS is_enabled, p.SCEN_NAME AS job_name, p.EXCEPT_BEHAVIOR AS on_failure,
       p.MAX_PAR_ERROR AS max_errors, p.RESTART_TYPE AS restart_type
FROM {schema}SNP_LPI_STEP p
WHERE p.I_LP_INST IN :numbers

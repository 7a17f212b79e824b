-- The variables that plan instances started with, by primary key.
-- Runs: when a plan run ends
SELECT v.I_LP_INST AS instance_no, v.VAR_NAME AS var_name, v.VAR_VALUE AS var_value,
       v.LW_STARTUP AS is_startup
FROM {schema}SNP_LPI_VAR_LOG v
JOIN {schema}SNP_LPI_STEP p ON p.I_LP_INST = v.I_LP_INST AND p.I_LP_STEP = v.I_LP_STEP
WHERE v.I_LP_INST IN :numbers AND v.NB_RUN = 1 AND p.PAR_I_LP_STEP IS NULL AND p.LP_STEP_TYPE = 'SE'

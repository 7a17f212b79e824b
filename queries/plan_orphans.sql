-- Finished plan steps whose session the log settings have deleted, by primary key.
-- Runs: when a plan run ends, and every 5 seconds while one runs
{_plan_steps}
WHERE l.I_LP_INST IN :numbers AND l.SESS_NO IS NOT NULL AND l.STATUS IN ('D', 'M', 'E')
  AND NOT EXISTS (SELECT 1 FROM {schema}SNP_SESSION s WHERE s.SESS_NO = l.SESS_NO)

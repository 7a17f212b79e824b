-- The scenario steps of plan instances, by primary key.
-- Runs: once for each finished plan run that a rule on steps matches
{_plan_steps}
WHERE l.I_LP_INST IN :numbers AND (l.SESS_NO IS NOT NULL OR p.LP_STEP_TYPE = 'RS')

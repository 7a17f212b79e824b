-- New plan runs, by primary key.
-- Runs: every poll
{_runs}
WHERE r.I_LP_INST >= :lowest

-- New plan runs, by primary key.
-- Runs: every second, and after a change in the sessions
{_runs}
WHERE r.I_LP_INST >= :lowest

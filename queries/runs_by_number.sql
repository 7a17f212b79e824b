-- Unfinished and lately failed plan runs and what a sweep found, by primary key.
-- Runs: every second, while there are any
{_runs}
WHERE r.I_LP_INST IN :numbers

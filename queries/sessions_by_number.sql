-- Unfinished and lately failed sessions, a failure's parents and what a sweep found, by primary key.
-- Runs: every poll, while there are any
{_sessions}
WHERE s.SESS_NO IN :numbers

-- New sessions, by primary key.
-- Runs: every poll
{_sessions}
WHERE s.SESS_NO >= :lowest

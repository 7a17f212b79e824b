-- The earlier sessions of one name. It may scan the table.
-- Runs: once in `preview`; never in the watcher
{_sessions}
WHERE s.SESS_NAME = :job AND s.SESS_END >= :since AND s.SESS_END <= :until

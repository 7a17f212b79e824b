-- Recent and unfinished sessions. It may scan the table.
-- Runs: once in `replay`, and when `init` proposes rules; never in the watcher
{_sessions}
WHERE s.SESS_STATUS NOT IN ('D', 'M', 'E') OR s.SESS_STATUS IS NULL OR s.SESS_END >= :since
   OR (s.SESS_END IS NULL AND s.SESS_BEG >= :since)

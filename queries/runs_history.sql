-- Recent and unfinished plan runs. It may scan the table.
-- Runs: once at the watcher's first start and in `replay`, and when `init` proposes rules
{_runs}
WHERE r.STATUS NOT IN ('D', 'M', 'E') OR r.STATUS IS NULL OR r.END_DATE >= :since
   OR (r.END_DATE IS NULL AND r.START_DATE >= :since)

-- Failed and unfinished sessions that have no agent, as ranges of the same index.
-- Runs: every sweep, only where AGENT_NAME and LAST_DATE are indexed
{_swept_sessions}
WHERE s.AGENT_NAME IS NULL
  AND {_not_succeeded}

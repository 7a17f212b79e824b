-- One agent's failed and unfinished sessions, as ranges of its index.
-- Runs: for each agent in every sweep, only where AGENT_NAME and LAST_DATE are indexed
{_swept_sessions}
WHERE s.AGENT_NAME = :agent
  AND {_not_succeeded}

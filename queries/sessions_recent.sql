-- Recent sessions, by the index on LAST_DATE.
-- Runs: every sweep, only where AGENT_NAME and LAST_DATE are indexed
{_swept_sessions}
WHERE s.LAST_DATE >= :touched
  AND (s.SESS_END >= :since OR (s.SESS_END IS NULL AND s.SESS_BEG >= :since))

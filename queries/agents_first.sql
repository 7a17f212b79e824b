-- The first agent's name, by index.
-- Runs: every sweep, only where AGENT_NAME and LAST_DATE are indexed
SELECT MIN(s.AGENT_NAME) AS agent
FROM {schema}SNP_SESSION s

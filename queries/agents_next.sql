-- The next agent's name, by index.
-- Runs: for each agent in every sweep, only where AGENT_NAME and LAST_DATE are indexed
SELECT MIN(s.AGENT_NAME) AS agent
FROM {schema}SNP_SESSION s
WHERE s.AGENT_NAME > :agent

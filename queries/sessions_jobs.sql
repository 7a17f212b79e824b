-- The newest session of each job, context and agent. It may scan the table.
-- Runs: once in `check --connect` and `replay`, if a rule has a `match`; never in the watcher
SELECT MAX(q.row_no) AS row_no
FROM (SELECT s.SESS_NO AS row_no, s.SESS_NAME AS row_name, s.SCEN_NAME AS job_name,
             s.CONTEXT_CODE AS context_code, s.AGENT_NAME AS agent, s.SESS_KEYWORDS AS keywords,
             s.LW_ENTITY AS entity, s.LW_PROCESS AS process_name
      FROM {schema}SNP_SESSION s
      WHERE s.SESS_END >= :since OR s.SESS_END IS NULL) q
GROUP BY q.row_name, q.job_name, q.context_code, q.agent, q.keywords, q.entity, q.process_name

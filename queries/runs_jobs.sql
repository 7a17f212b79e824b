-- The newest instance of each plan, context and agent. It may scan the table.
-- Runs: once in `check --connect` and `replay`, if a rule has a `match`; never in the watcher
SELECT MAX(q.row_no) AS row_no
FROM (SELECT r.I_LP_INST AS row_no, i.LOAD_PLAN_NAME AS row_name, r.LOAD_PLAN_NAME AS job_name,
             r.CONTEXT_CODE AS context_code, r.PAGENT_NAME AS agent, i.SESS_KEYWORDS AS keywords,
             r.LW_ENTITY AS entity, r.LW_PROCESS AS process_name
      FROM {schema}SNP_LPI_RUN r
      LEFT JOIN {schema}SNP_LP_INST i ON i.I_LP_INST = r.I_LP_INST
      WHERE r.END_DATE >= :since OR r.END_DATE IS NULL) q
GROUP BY q.row_name, q.job_name, q.context_code, q.agent, q.keywords, q.entity, q.process_name

-- The failed tasks of a session with their statements, by primary key.
-- Runs: when somebody opens a session with a failed step in the console
SELECT l.NNO AS step_no, l.NB_RUN AS run_no, l.SCEN_TASK_NO AS task_no,
       b.TASK_NAME1 AS name1, b.TASK_NAME2 AS name2, b.TASK_NAME3 AS name3,
       o.TASK_NAME1 AS older1, o.TASK_NAME2 AS older2, o.TASK_NAME3 AS older3,
       l.DEF_TXT AS target_text, b.DEF_TXT AS designed_target, o.DEF_TXT AS older_target,
       l.COL_TXT AS source_text, b.COL_TXT AS designed_source, o.COL_TXT AS older_source,
       l.ERROR_MESSAGE AS message, l.I_TXT_TASK_MESS AS text_no, l.TASK_MESS AS short_message
FROM {schema}SNP_SESS_TASK_LOG l
LEFT JOIN {schema}SNP_SB_TASK b ON b.SB_NO = l.SB_NO AND b.NNO = l.NNO AND b.SCEN_TASK_NO = l.SCEN_TASK_NO
LEFT JOIN {schema}SNP_SESS_TASK o ON o.SESS_NO = l.SESS_NO AND o.NNO = l.NNO AND o.SCEN_TASK_NO = l.SCEN_TASK_NO
WHERE l.SESS_NO IN :numbers AND l.TASK_STATUS = 'E'

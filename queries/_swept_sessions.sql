SELECT s.SESS_NO AS row_no, 0 AS run_no, s.SESS_STATUS AS status, s.GLOBAL_ID AS global_id,
       s.FIRST_DATE AS created, s.SESS_NAME AS row_name, s.NB_RUN AS restarts, s.SESS_END AS ended
FROM {schema}SNP_SESSION s

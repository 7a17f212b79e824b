-- A journal of format 0001, as release 77f23e8 wrote it from plans/. Never edit it.
CREATE TABLE lw_journal_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE lw_schedule (
    schedule_key text NOT NULL,
    settled_until double precision NOT NULL
);
CREATE TABLE lw_stop (
    ticket bigint NOT NULL,
    immediate boolean NOT NULL,
    cause text NOT NULL
);
CREATE TABLE lw_worker (
    worker_id text NOT NULL,
    beat_at double precision NOT NULL,
    machine text,
    pid bigint
);
CREATE TABLE snp_id (
    id_tbl text NOT NULL,
    id_next bigint NOT NULL
);
CREATE TABLE snp_lp_inst (
    i_lp_inst bigint NOT NULL,
    global_id text,
    load_plan_name text,
    context_code text,
    lagent_name text,
    sess_keywords text,
    first_date timestamp without time zone,
    last_date timestamp without time zone,
    lw_folder text,
    lw_plan text,
    lw_start text,
    lw_keep_seconds double precision
);
CREATE TABLE snp_lpi_exc_log (
    i_lp_inst bigint NOT NULL,
    i_lp_step bigint NOT NULL,
    nb_run bigint NOT NULL,
    i_lp_step_except bigint NOT NULL,
    start_date timestamp without time zone,
    end_date timestamp without time zone,
    duration double precision,
    status text,
    return_code text,
    error_message text,
    sess_keywords text,
    sess_no bigint,
    nb_row bigint,
    nb_ins bigint,
    nb_upd bigint,
    nb_del bigint,
    nb_err bigint
);
CREATE TABLE snp_lpi_run (
    i_lp_inst bigint NOT NULL,
    nb_run bigint NOT NULL,
    global_id text,
    load_plan_name text,
    context_code text,
    lagent_name text,
    user_name text,
    start_date timestamp without time zone,
    end_date timestamp without time zone,
    first_date timestamp without time zone,
    last_date timestamp without time zone,
    duration double precision,
    status text,
    return_code text,
    error_message text,
    lw_worker text,
    lw_process text,
    lw_entity text,
    lw_ticket bigint
);
CREATE TABLE snp_lpi_step (
    i_lp_inst bigint NOT NULL,
    i_lp_step bigint NOT NULL,
    par_i_lp_step bigint,
    step_order bigint,
    lp_step_name text,
    lp_step_type text,
    ind_enabled text,
    restart_type text,
    except_behavior text,
    scen_name text,
    scen_version text,
    lw_marked_complete boolean
);
CREATE TABLE snp_lpi_step_log (
    i_lp_inst bigint NOT NULL,
    i_lp_step bigint NOT NULL,
    nb_run bigint NOT NULL,
    start_date timestamp without time zone,
    end_date timestamp without time zone,
    duration double precision,
    status text,
    return_code text,
    error_message text,
    sess_keywords text,
    sess_no bigint,
    nb_row bigint,
    nb_ins bigint,
    nb_upd bigint,
    nb_del bigint,
    nb_err bigint,
    lw_ignored boolean
);
CREATE TABLE snp_lpi_var_log (
    i_lp_inst bigint NOT NULL,
    i_lp_step bigint NOT NULL,
    nb_run bigint NOT NULL,
    var_name text NOT NULL,
    start_date timestamp without time zone,
    var_value text
);
CREATE TABLE snp_sb (
    sb_no bigint NOT NULL,
    scen_name text,
    scen_version text
);
CREATE TABLE snp_sb_step (
    sb_no bigint NOT NULL,
    nno bigint NOT NULL,
    step_name text,
    step_type text,
    lw_digest text
);
CREATE TABLE snp_sb_task (
    sb_no bigint NOT NULL,
    nno bigint NOT NULL,
    scen_task_no bigint NOT NULL,
    task_name1 text,
    task_name2 text,
    task_name3 text,
    def_txt text
);
CREATE TABLE snp_sess_task_log (
    sess_no bigint NOT NULL,
    nno bigint NOT NULL,
    nb_run bigint NOT NULL,
    scen_task_no bigint NOT NULL,
    sb_no bigint,
    task_beg timestamp without time zone,
    task_end timestamp without time zone,
    task_dur double precision,
    task_status text,
    task_rc text,
    error_message text,
    def_conn_name text,
    execution_summary text,
    nb_row bigint,
    nb_ins bigint,
    nb_upd bigint,
    nb_del bigint,
    nb_err bigint
);
CREATE TABLE snp_session (
    sess_no bigint NOT NULL,
    global_id text,
    sess_name text,
    scen_name text,
    scen_version text,
    context_code text,
    agent_name text,
    user_name text,
    sess_keywords text,
    sess_status text,
    sess_rc text,
    error_message text,
    startup_variables text,
    parent_sess_no bigint,
    sb_no bigint,
    nb_run bigint,
    log_level bigint,
    sess_beg timestamp without time zone,
    sess_end timestamp without time zone,
    first_date timestamp without time zone,
    last_date timestamp without time zone,
    sess_dur double precision,
    nb_row bigint,
    nb_ins bigint,
    nb_upd bigint,
    nb_del bigint,
    nb_err bigint,
    lw_worker text,
    lw_process text,
    lw_entity text,
    lw_folder text,
    lw_root bigint,
    lw_ticket bigint,
    lw_order text,
    lw_progress text,
    lw_in_doubt boolean
);
CREATE TABLE snp_step_log (
    sess_no bigint NOT NULL,
    nno bigint NOT NULL,
    nb_run bigint NOT NULL,
    sb_no bigint,
    execution_order bigint,
    step_beg timestamp without time zone,
    step_end timestamp without time zone,
    step_dur double precision,
    step_status text,
    step_rc text,
    error_message text,
    nb_row bigint,
    nb_ins bigint,
    nb_upd bigint,
    nb_del bigint,
    nb_err bigint
);
INSERT INTO lw_journal_version VALUES ('0001');
INSERT INTO lw_schedule VALUES ('SCHEDULED | 0 2 * * * | 88c8c064', 1799036247.0693266);
INSERT INTO lw_stop VALUES (21, false, 'LW-0001: Stopped by root.');
INSERT INTO lw_worker VALUES ('etl1:6660:44f5f6ce', 1799036248.572296, 'etl1/1799035191.00', 6660);
INSERT INTO lw_worker VALUES ('etl1:6602:f3c70465', 1799036257.0413616, 'etl1/1799035191.00', 6602);
INSERT INTO lw_worker VALUES ('etl1:6628:5b94058a', 1799036257.8071597, 'etl1/1799035191.00', 6628);
INSERT INTO snp_id VALUES ('SNP_SESSION', 21);
INSERT INTO snp_lp_inst VALUES (1, '516f2199-1132-4b55-913a-3cb9b9411a89', 'SCHEDULED', 'GLOBAL', 'default', 'finance', '2027-01-04 04:17:21.502378', '2027-01-04 04:17:21.502378', 'Finance', '{"name":"SCHEDULED","folder":"Finance","keywords":["finance"],"root":{"serial":[{"run":"A"},{"run":"DIM_NAME"},{"run":"FACT_NAME"}]}}', '{"facts":{"context":"GLOBAL","due":"2027-01-04T04:17:21","id":null,"number":1,"plan":"SCHEDULED"},"agent":"default","variables":{"values":{"DAY":"2027-01-01","N":"0"},"withheld":[]}}', NULL);
INSERT INTO snp_lp_inst VALUES (5, '2f301db0-22ef-47db-a89c-cf53c99d53e9', 'BROKEN', 'GLOBAL', 'default', NULL, '2027-01-04 04:17:22.336261', '2027-01-04 04:17:23.174006', '', '{"name":"BROKEN","root":{"exception":"TELL","serial":[{"parallel":[{"run":"A"},{"exception_behavior":"ignore","run":"FAIL"},{"enabled":false,"run":"A"}]},{"name":"Completed","run":"FAIL"},{"refresh":["TRACED"],"case":"TRACED","when":[{"is":"> 0","then":[{"run":"EVERY_KIND","restart":"failed_task"},{"run":"LAST"}]}],"else":{"steps":[]}}]},"exceptions":{"TELL":{"steps":[{"run":"A"}]}}}', '{"facts":{"context":"GLOBAL","due":"2027-01-02T00:00:00","id":null,"number":1,"plan":"BROKEN"},"agent":"default","variables":{"values":{"DAY":"2027-01-02","N":"0"},"withheld":["KEY"]}}', NULL);
INSERT INTO snp_lp_inst VALUES (14, 'd28c984b-eef0-4529-9747-8d9e3f2a61f6', 'PRUNED', 'GLOBAL', 'default', NULL, '2027-01-04 04:17:24.034642', '2027-01-04 04:17:24.034642', '', '{"name":"PRUNED","log_sessions":"error","root":{"serial":[{"run":"FLAKY"},{"run":"A"}]}}', '{"facts":{"context":"GLOBAL","due":"2027-01-04T04:17:24","id":null,"number":1,"plan":"PRUNED"},"agent":"default","variables":{"values":{"DAY":"2027-01-01","N":"0"},"withheld":[]}}', NULL);
INSERT INTO snp_lp_inst VALUES (18, 'de6f4bf5-295e-48a7-a55e-052c002c339d', 'RUNNING', 'GLOBAL', 'default', NULL, '2027-01-04 04:17:27.771241', '2027-01-04 04:17:27.771241', '', '{"name":"RUNNING","root":{"serial":[{"run":"A"},{"run":"HOLD","restart":"failed_step"}]}}', '{"facts":{"context":"GLOBAL","due":"2027-01-04T04:17:27","id":null,"number":1,"plan":"RUNNING"},"agent":"default","variables":{"values":{"DAY":"2027-01-01","N":"0"},"withheld":[]}}', NULL);
INSERT INTO snp_lpi_exc_log VALUES (5, 1, 1, 13, '2027-01-04 04:17:22.409717', '2027-01-04 04:17:22.418822', 0.0070497989654541016, 'D', '0', NULL, NULL, 9, 1, 1, 0, 0, 0);
INSERT INTO snp_lpi_exc_log VALUES (5, 1, 1, 12, '2027-01-04 04:17:22.406825', '2027-01-04 04:17:22.421369', 0.014544010162353516, 'D', '0', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO snp_lpi_exc_log VALUES (5, 1, 2, 13, '2027-01-04 04:17:23.302722', '2027-01-04 04:17:23.30867', 0.004110097885131836, 'D', '0', NULL, NULL, 13, 1, 1, 0, 0, 0);
INSERT INTO snp_lpi_exc_log VALUES (5, 1, 2, 12, '2027-01-04 04:17:23.300382', '2027-01-04 04:17:23.310987', 0.010604619979858398, 'D', '0', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO snp_lpi_run VALUES (1, 1, '5ae12e61-9df2-4adb-94fb-56f5bbccb43b', 'SCHEDULED', 'GLOBAL', 'default', 'loadwatch', '2027-01-04 04:17:21.513532', '2027-01-04 04:17:21.590903', '2027-01-04 04:17:21.513532', '2027-01-04 04:17:21.590914', 0.07753634452819824, 'D', '0', NULL, 'etl1:6322:cf1f3079', NULL, NULL, 1);
INSERT INTO snp_lpi_run VALUES (5, 1, 'a9d3146c-bb0d-4a1b-9a3d-978dbd98dd4a', 'BROKEN', 'GLOBAL', 'default', 'loadwatch', '2027-01-04 04:17:22.347468', '2027-01-04 04:17:22.423582', '2027-01-04 04:17:22.347468', '2027-01-04 04:17:22.423608', 0.07627296447753906, 'E', '7000', 'ODI-1519: Serial step "root_step (InternalID:1)" failed because child step "Completed (InternalID:6)" is in error.
ODI-1217: Session FAIL (8) fails with return code 7000.
ODI-1226: Step Boom fails after 1 attempt(s).
Caused By: It broke', 'etl1:6384:83a37a1d', NULL, NULL, 5);
INSERT INTO snp_lpi_run VALUES (5, 2, '40732a91-5c51-44aa-9f08-3fa6e3ac9c98', 'BROKEN', 'GLOBAL', 'default', 'loadwatch', '2027-01-04 04:17:23.174006', '2027-01-04 04:17:23.313573', '2027-01-04 04:17:23.174006', '2027-01-04 04:17:23.313605', 0.13990378379821777, 'E', '1', 'ODI-1519: Serial step "root_step (InternalID:1)" failed because child step "Case TRACED (InternalID:7)" is in error.
ODI-1519: Serial step "Case TRACED (InternalID:7)" failed because child step "When > 0 (InternalID:8)" is in error.
ODI-1519: Serial step "When > 0 (InternalID:8)" failed because child step "EVERY_KIND (InternalID:9)" is in error.
ODI-1217: Session EVERY_KIND (11) fails with return code 1.
ODI-1226: Step Call fails after 1 attempt(s).
Caused By: OperationalError: no such table: mended
It came from the called session FLAKY (12).', 'etl1:6435:eb5e8909', NULL, NULL, 10);
INSERT INTO snp_lpi_run VALUES (14, 1, 'bb7927cc-3ae4-47ce-a97b-6a00eb3bf668', 'PRUNED', 'GLOBAL', 'default', 'loadwatch', '2027-01-04 04:17:24.045064', '2027-01-04 04:17:24.078335', '2027-01-04 04:17:24.045064', '2027-01-04 04:17:24.078364', 0.03342294692993164, 'E', '1', 'ODI-1519: Serial step "root_step (InternalID:1)" failed because child step "FLAKY (InternalID:2)" is in error.
ODI-1217: Session FLAKY (15) fails with return code 1.
ODI-1226: Step Tasks fails after 1 attempt(s).
ODI-1228: Task insert into mended values (1) fails on the target connection dw.
Caused By: OperationalError: no such table: mended', 'etl1:6495:ce9b2143', NULL, NULL, 14);
INSERT INTO snp_lpi_run VALUES (18, 1, 'f976e52c-69db-4229-a54f-834e59406847', 'RUNNING', 'GLOBAL', 'default', 'loadwatch', '2027-01-04 04:17:27.783602', NULL, '2027-01-04 04:17:27.783602', '2027-01-04 04:17:27.786256', NULL, 'R', NULL, NULL, 'etl1:6628:5b94058a', NULL, NULL, 18);
INSERT INTO snp_lpi_step VALUES (1, 1, NULL, 0, 'root_step', 'SE', '1', 'SF', 'R', NULL, NULL, NULL);
INSERT INTO snp_lpi_step VALUES (1, 2, 1, 0, 'A', 'RS', '1', 'RN', 'R', 'A', '-1', NULL);
INSERT INTO snp_lpi_step VALUES (1, 3, 1, 1, 'DIM_NAME', 'RS', '1', 'RN', 'R', 'DIM_NAME', '-1', NULL);
INSERT INTO snp_lpi_step VALUES (1, 4, 1, 2, 'FACT_NAME', 'RS', '1', 'RN', 'R', 'FACT_NAME', '-1', NULL);
INSERT INTO snp_lpi_step VALUES (5, 1, NULL, 0, 'root_step', 'SE', '1', 'SF', 'R', NULL, NULL, NULL);
INSERT INTO snp_lpi_step VALUES (5, 2, 1, 0, 'Parallel', 'PA', '1', 'PF', 'R', NULL, NULL, NULL);
INSERT INTO snp_lpi_step VALUES (5, 3, 2, 0, 'A', 'RS', '1', 'RN', 'R', 'A', '-1', NULL);
INSERT INTO snp_lpi_step VALUES (5, 4, 2, 1, 'FAIL', 'RS', '1', 'RN', 'I', 'FAIL', '-1', NULL);
INSERT INTO snp_lpi_step VALUES (5, 5, 2, 2, 'A', 'RS', '0', 'RN', 'R', 'A', '-1', NULL);
INSERT INTO snp_lpi_step VALUES (5, 7, 1, 2, 'Case TRACED', 'CS', '1', NULL, 'R', NULL, NULL, NULL);
INSERT INTO snp_lpi_step VALUES (5, 8, 7, 0, 'When > 0', 'CW', '1', NULL, NULL, NULL, NULL, NULL);
INSERT INTO snp_lpi_step VALUES (5, 9, 8, 0, 'EVERY_KIND', 'RS', '1', 'RT', 'R', 'EVERY_KIND', '-1', NULL);
INSERT INTO snp_lpi_step VALUES (5, 10, 8, 1, 'LAST', 'RS', '1', 'RN', 'R', 'LAST', '-1', NULL);
INSERT INTO snp_lpi_step VALUES (5, 11, 7, 1, 'Else', 'CE', '1', NULL, NULL, NULL, NULL, NULL);
INSERT INTO snp_lpi_step VALUES (5, 12, NULL, 0, 'TELL', 'EX', '1', NULL, NULL, NULL, NULL, NULL);
INSERT INTO snp_lpi_step VALUES (5, 13, 12, 0, 'A', 'RS', '1', 'RN', 'R', 'A', '-1', NULL);
INSERT INTO snp_lpi_step VALUES (5, 6, 1, 1, 'Completed', 'RS', '1', 'RN', 'R', 'FAIL', '-1', true);
INSERT INTO snp_lpi_step VALUES (14, 1, NULL, 0, 'root_step', 'SE', '1', 'SF', 'R', NULL, NULL, NULL);
INSERT INTO snp_lpi_step VALUES (14, 2, 1, 0, 'FLAKY', 'RS', '1', 'RN', 'R', 'FLAKY', '-1', NULL);
INSERT INTO snp_lpi_step VALUES (14, 3, 1, 1, 'A', 'RS', '1', 'RN', 'R', 'A', '-1', NULL);
INSERT INTO snp_lpi_step VALUES (18, 1, NULL, 0, 'root_step', 'SE', '1', 'SF', 'R', NULL, NULL, NULL);
INSERT INTO snp_lpi_step VALUES (18, 2, 1, 0, 'A', 'RS', '1', 'RN', 'R', 'A', '-1', NULL);
INSERT INTO snp_lpi_step VALUES (18, 3, 1, 1, 'HOLD', 'RS', '1', 'RS', 'R', 'HOLD', '-1', NULL);
INSERT INTO snp_lpi_step_log VALUES (1, 2, 1, '2027-01-04 04:17:21.522598', '2027-01-04 04:17:21.546894', 0.016488313674926758, 'D', '0', NULL, 'finance', 2, 1, 1, 0, 0, 0, NULL);
INSERT INTO snp_lpi_step_log VALUES (1, 3, 1, '2027-01-04 04:17:21.5529', '2027-01-04 04:17:21.572396', 0.018517494201660156, 'D', '0', NULL, 'finance', 3, 1, 1, 0, 0, 0, NULL);
INSERT INTO snp_lpi_step_log VALUES (1, 4, 1, '2027-01-04 04:17:21.575289', '2027-01-04 04:17:21.586304', 0.010062694549560547, 'D', '0', NULL, 'finance', 4, 1, 1, 0, 0, 0, NULL);
INSERT INTO snp_lpi_step_log VALUES (1, 1, 1, '2027-01-04 04:17:21.516307', '2027-01-04 04:17:21.58861', 0.07230377197265625, 'D', '0', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO snp_lpi_step_log VALUES (5, 3, 1, '2027-01-04 04:17:22.355113', '2027-01-04 04:17:22.38067', 0.018278837203979492, 'D', '0', NULL, NULL, 6, 1, 1, 0, 0, 0, NULL);
INSERT INTO snp_lpi_step_log VALUES (5, 4, 1, '2027-01-04 04:17:22.368293', '2027-01-04 04:17:22.386883', 0.012509822845458984, 'E', '7000', 'ODI-1217: Session FAIL (7) fails with return code 7000.
ODI-1226: Step Boom fails after 1 attempt(s).
Caused By: It broke', NULL, 7, 0, 0, 0, 0, 0, true);
INSERT INTO snp_lpi_step_log VALUES (5, 2, 1, '2027-01-04 04:17:22.352175', '2027-01-04 04:17:22.396584', 0.04440927505493164, 'D', '0', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO snp_lpi_step_log VALUES (5, 6, 1, '2027-01-04 04:17:22.399653', '2027-01-04 04:17:22.4026', 0.001997232437133789, 'E', '7000', 'ODI-1217: Session FAIL (8) fails with return code 7000.
ODI-1226: Step Boom fails after 1 attempt(s).
Caused By: It broke', NULL, 8, 0, 0, 0, 0, 0, NULL);
INSERT INTO snp_lpi_step_log VALUES (5, 1, 1, '2027-01-04 04:17:22.349571', '2027-01-04 04:17:22.404308', 0.05473661422729492, 'E', '7000', 'ODI-1519: Serial step "root_step (InternalID:1)" failed because child step "Completed (InternalID:6)" is in error.
ODI-1217: Session FAIL (8) fails with return code 7000.
ODI-1226: Step Boom fails after 1 attempt(s).
Caused By: It broke', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO snp_lpi_step_log VALUES (5, 2, 2, '2027-01-04 04:17:23.181305', '2027-01-04 04:17:23.181305', NULL, 'A', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO snp_lpi_step_log VALUES (5, 3, 2, '2027-01-04 04:17:23.181305', '2027-01-04 04:17:23.181305', NULL, 'A', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO snp_lpi_step_log VALUES (5, 4, 2, '2027-01-04 04:17:23.181305', '2027-01-04 04:17:23.181305', NULL, 'A', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO snp_lpi_step_log VALUES (5, 6, 2, '2027-01-04 04:17:23.1829', '2027-01-04 04:17:23.1829', NULL, 'A', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO snp_lpi_step_log VALUES (5, 9, 2, '2027-01-04 04:17:23.190883', '2027-01-04 04:17:23.294524', 0.09878945350646973, 'E', '1', 'ODI-1217: Session EVERY_KIND (11) fails with return code 1.
ODI-1226: Step Call fails after 1 attempt(s).
Caused By: OperationalError: no such table: mended
It came from the called session FLAKY (12).', NULL, 11, 5, 5, 0, 0, 0, NULL);
INSERT INTO snp_lpi_step_log VALUES (5, 8, 2, '2027-01-04 04:17:23.187896', '2027-01-04 04:17:23.296624', 0.10872817039489746, 'E', '1', 'ODI-1519: Serial step "When > 0 (InternalID:8)" failed because child step "EVERY_KIND (InternalID:9)" is in error.
ODI-1217: Session EVERY_KIND (11) fails with return code 1.
ODI-1226: Step Call fails after 1 attempt(s).
Caused By: OperationalError: no such table: mended
It came from the called session FLAKY (12).', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO snp_lpi_step_log VALUES (5, 7, 2, '2027-01-04 04:17:23.183514', '2027-01-04 04:17:23.298539', 0.11502480506896973, 'E', '1', 'ODI-1519: Serial step "Case TRACED (InternalID:7)" failed because child step "When > 0 (InternalID:8)" is in error.
ODI-1519: Serial step "When > 0 (InternalID:8)" failed because child step "EVERY_KIND (InternalID:9)" is in error.
ODI-1217: Session EVERY_KIND (11) fails with return code 1.
ODI-1226: Step Call fails after 1 attempt(s).
Caused By: OperationalError: no such table: mended
It came from the called session FLAKY (12).', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO snp_lpi_step_log VALUES (5, 1, 2, '2027-01-04 04:17:23.179116', '2027-01-04 04:17:23.299463', 0.12034749984741211, 'E', '1', 'ODI-1519: Serial step "root_step (InternalID:1)" failed because child step "Case TRACED (InternalID:7)" is in error.
ODI-1519: Serial step "Case TRACED (InternalID:7)" failed because child step "When > 0 (InternalID:8)" is in error.
ODI-1519: Serial step "When > 0 (InternalID:8)" failed because child step "EVERY_KIND (InternalID:9)" is in error.
ODI-1217: Session EVERY_KIND (11) fails with return code 1.
ODI-1226: Step Call fails after 1 attempt(s).
Caused By: OperationalError: no such table: mended
It came from the called session FLAKY (12).', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO snp_lpi_step_log VALUES (14, 2, 1, '2027-01-04 04:17:24.051173', '2027-01-04 04:17:24.072424', 0.016191720962524414, 'E', '1', 'ODI-1217: Session FLAKY (15) fails with return code 1.
ODI-1226: Step Tasks fails after 1 attempt(s).
ODI-1228: Task insert into mended values (1) fails on the target connection dw.
Caused By: OperationalError: no such table: mended', NULL, 15, 1, 1, 0, 0, 0, NULL);
INSERT INTO snp_lpi_step_log VALUES (14, 1, 1, '2027-01-04 04:17:24.047384', '2027-01-04 04:17:24.076205', 0.028821706771850586, 'E', '1', 'ODI-1519: Serial step "root_step (InternalID:1)" failed because child step "FLAKY (InternalID:2)" is in error.
ODI-1217: Session FLAKY (15) fails with return code 1.
ODI-1226: Step Tasks fails after 1 attempt(s).
ODI-1228: Task insert into mended values (1) fails on the target connection dw.
Caused By: OperationalError: no such table: mended', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO snp_lpi_step_log VALUES (18, 1, 1, '2027-01-04 04:17:27.786004', NULL, NULL, 'R', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO snp_lpi_step_log VALUES (18, 2, 1, '2027-01-04 04:17:27.789456', '2027-01-04 04:17:27.811889', 0.01679205894470215, 'D', '0', NULL, NULL, 19, 1, 1, 0, 0, 0, NULL);
INSERT INTO snp_lpi_step_log VALUES (18, 3, 1, '2027-01-04 04:17:27.828313', NULL, NULL, 'R', NULL, NULL, NULL, 20, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO snp_lpi_var_log VALUES (5, 7, 2, 'TRACED', '2027-01-04 04:17:23.186194', '3');
INSERT INTO snp_sb VALUES (166426187016413824, 'DIM_NAME', '001');
INSERT INTO snp_sb VALUES (893046649125873948, 'FACT_NAME', '001');
INSERT INTO snp_sb VALUES (362243126961030422, 'FAIL', '001');
INSERT INTO snp_sb VALUES (791284118663869589, 'EVERY_KIND', '001');
INSERT INTO snp_sb VALUES (200396827542440254, 'FLAKY', '001');
INSERT INTO snp_sb VALUES (647014410067131929, 'SLOW', '001');
INSERT INTO snp_sb VALUES (1054692866321544308, 'A', '001');
INSERT INTO snp_sb VALUES (717781271471241966, 'HOLD', '001');
INSERT INTO snp_sb_step VALUES (166426187016413824, 0, 'Load', 'F', 'ffa4f2c48c08c251a7d3ef0cf10a7021');
INSERT INTO snp_sb_step VALUES (893046649125873948, 0, 'Load', 'F', 'f4d4c4c0c0c0e244b8a1e01b1e42698e');
INSERT INTO snp_sb_step VALUES (362243126961030422, 0, 'Boom', 'SE', 'cec6b8a94b8c7223cccacf9acbf42e0e');
INSERT INTO snp_sb_step VALUES (791284118663869589, 0, 'Sql', 'T', '2f6ae8e0d8c82e79d78223a1ddd44eac');
INSERT INTO snp_sb_step VALUES (791284118663869589, 1, 'File', 'T', '2f7001415f721a808f9023c8925858be');
INSERT INTO snp_sb_step VALUES (791284118663869589, 2, 'Copy', 'F', '747f7dee43b491344f65f879cbe0fa2c');
INSERT INTO snp_sb_step VALUES (791284118663869589, 3, 'Command', 'OE', 'f66a6de595dd65ad047e0a5e78e646ed');
INSERT INTO snp_sb_step VALUES (791284118663869589, 4, 'Python', 'T', '2bf5e47c8b193d58c9ef80958abc28c3');
INSERT INTO snp_sb_step VALUES (791284118663869589, 5, 'Set', 'VS', '9a1c35f294cadc4e9239a414cc5fd2ed');
INSERT INTO snp_sb_step VALUES (791284118663869589, 6, 'Refresh', 'V', '19a8e53c6ebb60ca8bc91afa37bef512');
INSERT INTO snp_sb_step VALUES (791284118663869589, 7, 'Evaluate', 'VE', 'b5bc8167d6c17dd432b948c99a2a9a88');
INSERT INTO snp_sb_step VALUES (791284118663869589, 8, 'Mail', 'SE', '5b12e2446c567f056eef51d3bb45141e');
INSERT INTO snp_sb_step VALUES (791284118663869589, 9, 'Http', 'SE', '2c51a54398b5dd0b73d5a80446c5207a');
INSERT INTO snp_sb_step VALUES (791284118663869589, 10, 'Raise', 'SE', '41f0639acc93e032aad282dd443213b1');
INSERT INTO snp_sb_step VALUES (791284118663869589, 11, 'Call', 'SE', '792d7bbac97fc31af2a5dd0d4ba1e47e');
INSERT INTO snp_sb_step VALUES (791284118663869589, 12, 'End', 'T', '061994fd446273001dff198472c5d284');
INSERT INTO snp_sb_step VALUES (200396827542440254, 0, 'Tasks', 'T', '1102207ee503221381cd0f3c9df6fc1b');
INSERT INTO snp_sb_step VALUES (647014410067131929, 0, 'Count', 'T', 'a9c48c31e215bc8405957e96269fa8c6');
INSERT INTO snp_sb_step VALUES (1054692866321544308, 0, 'Step 1', 'T', 'df3e2d683b9ba2260eab58b078427660');
INSERT INTO snp_sb_step VALUES (717781271471241966, 0, 'Before', 'T', '651a3be67bf44c3d65365bb618d3dd89');
INSERT INTO snp_sb_step VALUES (717781271471241966, 1, 'Wait', 'OE', '9c3505fe053c0090040741821a105e55');
INSERT INTO snp_sb_step VALUES (717781271471241966, 2, 'After', 'T', '8f4f7da7b8af1358fe9d5b1eec45de2b');
INSERT INTO snp_sb_task VALUES (166426187016413824, 0, 1, 'load', NULL, NULL, '');
INSERT INTO snp_sb_task VALUES (893046649125873948, 0, 1, 'load', NULL, NULL, '');
INSERT INTO snp_sb_task VALUES (362243126961030422, 0, 1, 'raise', NULL, NULL, '');
INSERT INTO snp_sb_task VALUES (791284118663869589, 0, 1, 'insert into trace values (''sql'', null)', NULL, NULL, 'insert into trace values (''sql'', null)');
INSERT INTO snp_sb_task VALUES (791284118663869589, 1, 1, 'insert into trace values (''file'', null)', NULL, NULL, 'insert into trace values (''file'', null)');
INSERT INTO snp_sb_task VALUES (791284118663869589, 2, 1, 'copy', NULL, NULL, '');
INSERT INTO snp_sb_task VALUES (791284118663869589, 3, 1, 'command', NULL, NULL, '');
INSERT INTO snp_sb_task VALUES (791284118663869589, 4, 1, 'python', NULL, NULL, '');
INSERT INTO snp_sb_task VALUES (791284118663869589, 5, 1, 'set', NULL, NULL, '');
INSERT INTO snp_sb_task VALUES (791284118663869589, 6, 1, 'refresh', NULL, NULL, '');
INSERT INTO snp_sb_task VALUES (791284118663869589, 7, 1, 'evaluate', NULL, NULL, '');
INSERT INTO snp_sb_task VALUES (791284118663869589, 8, 1, 'mail', NULL, NULL, '');
INSERT INTO snp_sb_task VALUES (791284118663869589, 9, 1, 'http', NULL, NULL, '');
INSERT INTO snp_sb_task VALUES (791284118663869589, 10, 1, 'raise', NULL, NULL, '');
INSERT INTO snp_sb_task VALUES (791284118663869589, 11, 1, 'call', NULL, NULL, '');
INSERT INTO snp_sb_task VALUES (791284118663869589, 12, 1, 'insert into trace values (''N'', :N)', NULL, NULL, 'insert into trace values (''N'', :N)');
INSERT INTO snp_sb_task VALUES (200396827542440254, 0, 1, 'insert into trace values (''before'', null)', NULL, NULL, 'insert into trace values (''before'', null)');
INSERT INTO snp_sb_task VALUES (200396827542440254, 0, 2, 'insert into mended values (1)', NULL, NULL, 'insert into mended values (1)');
INSERT INTO snp_sb_task VALUES (200396827542440254, 0, 3, 'insert into trace values (''after'', null)', NULL, NULL, 'insert into trace values (''after'', null)');
INSERT INTO snp_sb_task VALUES (647014410067131929, 0, 1, 'insert into trace with recursive n(i) as (select 1 union all', NULL, NULL, 'insert into trace with recursive n(i) as (select 1 union all select i + 1 from n)
select ''slow'', max(i) from (select i from n limit (select max(x) from size))');
INSERT INTO snp_sb_task VALUES (1054692866321544308, 0, 1, 'insert into trace values (''A'', :DAY)', NULL, NULL, 'insert into trace values (''A'', :DAY)');
INSERT INTO snp_sb_task VALUES (717781271471241966, 0, 1, 'insert into trace values (''held'', null)', NULL, NULL, 'insert into trace values (''held'', null)');
INSERT INTO snp_sb_task VALUES (717781271471241966, 1, 1, 'command', NULL, NULL, '');
INSERT INTO snp_sb_task VALUES (717781271471241966, 2, 1, 'insert into trace values (''released'', null)', NULL, NULL, 'insert into trace values (''released'', null)');
INSERT INTO snp_sess_task_log VALUES (2, 0, 1, 1, 1054692866321544308, '2027-01-04 04:17:21.531503', '2027-01-04 04:17:21.546736', 0.015232324600219727, 'D', '0', NULL, 'dw', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (3, 0, 1, 1, 166426187016413824, '2027-01-04 04:17:21.556051', '2027-01-04 04:17:21.572236', 0.016184568405151367, 'D', '0', NULL, 'dw', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (4, 0, 1, 1, 893046649125873948, '2027-01-04 04:17:21.57646', '2027-01-04 04:17:21.586149', 0.009689569473266602, 'D', '0', NULL, 'dw', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (6, 0, 1, 1, 1054692866321544308, '2027-01-04 04:17:22.363497', '2027-01-04 04:17:22.380537', 0.017040252685546875, 'D', '0', NULL, 'dw', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (7, 0, 1, 1, 362243126961030422, '2027-01-04 04:17:22.375377', '2027-01-04 04:17:22.3868', 0.011423587799072266, 'E', '7000', 'It broke', NULL, NULL, 0, 0, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (8, 0, 1, 1, 362243126961030422, '2027-01-04 04:17:22.400785', '2027-01-04 04:17:22.402545', 0.0017595291137695312, 'E', '7000', 'It broke', NULL, NULL, 0, 0, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (17, 0, 1, 1, 647014410067131929, '2027-01-04 04:17:25.678159', '2027-01-04 04:17:26.286288', NULL, 'E', NULL, 'LW-0002: The process that was running it has died.
It was etl1:6571:2d96e1d8.', 'dw', NULL, 0, 0, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (9, 0, 1, 1, 1054692866321544308, '2027-01-04 04:17:22.411995', '2027-01-04 04:17:22.418689', 0.006693601608276367, 'D', '0', NULL, 'dw', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (11, 0, 1, 1, 791284118663869589, '2027-01-04 04:17:23.204233', '2027-01-04 04:17:23.21636', 0.012127399444580078, 'D', '0', NULL, 'dw', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (11, 1, 1, 1, 791284118663869589, '2027-01-04 04:17:23.216442', '2027-01-04 04:17:23.226707', 0.010265350341796875, 'D', '0', NULL, 'dw', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (19, 0, 1, 1, 1054692866321544308, '2027-01-04 04:17:27.796136', '2027-01-04 04:17:27.81173', 0.015593290328979492, 'D', '0', NULL, 'dw', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (11, 2, 1, 1, 791284118663869589, '2027-01-04 04:17:23.226792', '2027-01-04 04:17:23.233351', 0.006558418273925781, 'D', '0', NULL, 'dw', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (11, 3, 1, 1, 791284118663869589, '2027-01-04 04:17:23.233424', '2027-01-04 04:17:23.237689', 0.00426483154296875, 'D', '0', NULL, NULL, '***', 0, 0, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (11, 4, 1, 1, 791284118663869589, '2027-01-04 04:17:23.237749', '2027-01-04 04:17:23.268182', 0.030432939529418945, 'D', '0', NULL, NULL, NULL, 2, 2, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (11, 5, 1, 1, 791284118663869589, '2027-01-04 04:17:23.268269', '2027-01-04 04:17:23.275618', 0.0073490142822265625, 'D', '0', NULL, NULL, NULL, 0, 0, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (11, 6, 1, 1, 791284118663869589, '2027-01-04 04:17:23.275684', '2027-01-04 04:17:23.28014', 0.004456281661987305, 'D', '0', NULL, NULL, NULL, 0, 0, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (11, 7, 1, 1, 791284118663869589, '2027-01-04 04:17:23.280195', '2027-01-04 04:17:23.284213', 0.004017353057861328, 'D', '0', NULL, NULL, NULL, 0, 0, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (12, 0, 1, 1, 200396827542440254, '2027-01-04 04:17:23.287832', '2027-01-04 04:17:23.290866', 0.003034353256225586, 'D', '0', NULL, 'dw', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (12, 0, 1, 2, 200396827542440254, '2027-01-04 04:17:23.290882', '2027-01-04 04:17:23.292363', 0.0014803409576416016, 'E', '1', 'OperationalError: no such table: mended', 'dw', 'Rolled back.', 0, 0, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (11, 11, 1, 1, 791284118663869589, '2027-01-04 04:17:23.284277', '2027-01-04 04:17:23.294386', 0.01010894775390625, 'E', '1', 'OperationalError: no such table: mended
It came from the called session FLAKY (12).', NULL, NULL, 0, 0, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (13, 0, 1, 1, 1054692866321544308, '2027-01-04 04:17:23.304794', '2027-01-04 04:17:23.308563', 0.0037698745727539062, 'D', '0', NULL, 'dw', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (20, 0, 1, 1, 717781271471241966, '2027-01-04 04:17:27.83002', '2027-01-04 04:17:27.836323', 0.0063021183013916016, 'D', '0', NULL, 'dw', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_sess_task_log VALUES (20, 1, 1, 1, 717781271471241966, '2027-01-04 04:17:27.836415', NULL, NULL, 'R', NULL, NULL, NULL, NULL, 0, 0, 0, 0, 0);
INSERT INTO snp_session VALUES (2, '401e0a59-0ab4-4359-bf02-c84411cd0a81', 'A', 'A', '001', 'GLOBAL', 'default', 'loadwatch', 'finance', 'D', '0', NULL, 'DAY=2027-01-01
N=0', NULL, 1054692866321544308, 1, 5, '2027-01-04 04:17:21.522598', '2027-01-04 04:17:21.546894', '2027-01-04 04:17:21.522598', '2027-01-04 04:17:21.547194', 0.016488313674926758, 1, 1, 0, 0, 0, 'etl1:6322:cf1f3079', NULL, NULL, '', 1, 2, '{"scenario":"A","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-04T04:17:21","id":1,"number":1,"plan":"SCHEDULED"},"variables":{"values":{"DAY":"2027-01-01","N":"0"},"withheld":[]},"keywords":["finance"],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}', '{"after":["Step 1","ok"],"step":null,"committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":1,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}', false);
INSERT INTO snp_session VALUES (3, '129c5d38-61c7-4f10-9a65-e0ae62b92d3f', 'DIM_NAME', 'DIM_NAME', '001', 'GLOBAL', 'default', 'loadwatch', 'finance', 'D', '0', NULL, 'DAY=2027-01-01
N=0', NULL, 166426187016413824, 1, 5, '2027-01-04 04:17:21.5529', '2027-01-04 04:17:21.572396', '2027-01-04 04:17:21.5529', '2027-01-04 04:17:21.572645', 0.018517494201660156, 1, 1, 0, 0, 0, 'etl1:6322:cf1f3079', NULL, NULL, 'RETAIL/COMMERCIAL/NAMES', 1, 3, '{"scenario":"DIM_NAME","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-04T04:17:21","id":1,"number":1,"plan":"SCHEDULED"},"variables":{"values":{"DAY":"2027-01-01","N":"0"},"withheld":[]},"keywords":["finance"],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}', '{"after":["Load","ok"],"step":null,"committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":1,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}', false);
INSERT INTO snp_session VALUES (8, '5a0f98a9-1bb8-461d-8319-89fdb06b8db2', 'FAIL', 'FAIL', '001', 'GLOBAL', 'default', 'loadwatch', NULL, 'E', '7000', 'ODI-1217: Session FAIL (8) fails with return code 7000.
ODI-1226: Step Boom fails after 1 attempt(s).
Caused By: It broke', 'DAY=2027-01-02
N=0
KEY=***', NULL, 362243126961030422, 1, 5, '2027-01-04 04:17:22.399653', '2027-01-04 04:17:22.4026', '2027-01-04 04:17:22.399653', '2027-01-04 04:17:22.402758', 0.001997232437133789, 0, 0, 0, 0, 0, 'etl1:6384:83a37a1d', NULL, NULL, '', 5, 8, '{"scenario":"FAIL","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-02T00:00:00","id":5,"number":1,"plan":"BROKEN"},"variables":{"values":{"DAY":"2027-01-02","N":"0"},"withheld":["KEY"]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}', '{"after":null,"step":"Boom","committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":0,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}', false);
INSERT INTO snp_session VALUES (9, '47e175fc-3101-4f8f-bb0a-1c1aea91e9ec', 'A', 'A', '001', 'GLOBAL', 'default', 'loadwatch', NULL, 'D', '0', NULL, 'DAY=2027-01-02
N=0
KEY=***', NULL, 1054692866321544308, 1, 5, '2027-01-04 04:17:22.409717', '2027-01-04 04:17:22.418822', '2027-01-04 04:17:22.409717', '2027-01-04 04:17:22.419076', 0.0070497989654541016, 1, 1, 0, 0, 0, 'etl1:6384:83a37a1d', NULL, NULL, '', 5, 9, '{"scenario":"A","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-02T00:00:00","id":5,"number":1,"plan":"BROKEN"},"variables":{"values":{"DAY":"2027-01-02","N":"0"},"withheld":["KEY"]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":"Completed","session_no":8,"session_name":"FAIL","message":"ODI-1217: Session FAIL (8) fails with return code 7000.\nODI-1226: Step Boom fails after 1 attempt(s).\nCaused By: It broke","cause":"It broke"},"parent":null,"priority":0}', '{"after":["Step 1","ok"],"step":null,"committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":1,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}', false);
INSERT INTO snp_session VALUES (4, 'beecb958-c1ac-42bc-82b0-808b04a0ece2', 'FACT_NAME', 'FACT_NAME', '001', 'GLOBAL', 'default', 'loadwatch', 'finance', 'D', '0', NULL, 'DAY=2027-01-01
N=0', NULL, 893046649125873948, 1, 5, '2027-01-04 04:17:21.575289', '2027-01-04 04:17:21.586304', '2027-01-04 04:17:21.575289', '2027-01-04 04:17:21.586521', 0.010062694549560547, 1, 1, 0, 0, 0, 'etl1:6322:cf1f3079', NULL, NULL, 'RETAIL/COMMERCIAL/NAMES', 1, 4, '{"scenario":"FACT_NAME","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-04T04:17:21","id":1,"number":1,"plan":"SCHEDULED"},"variables":{"values":{"DAY":"2027-01-01","N":"0"},"withheld":[]},"keywords":["finance"],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}', '{"after":["Load","ok"],"step":null,"committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":1,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}', false);
INSERT INTO snp_session VALUES (6, 'd0c62546-a6f3-4010-964f-03ead0c5649c', 'A', 'A', '001', 'GLOBAL', 'default', 'loadwatch', NULL, 'D', '0', NULL, 'DAY=2027-01-02
N=0
KEY=***', NULL, 1054692866321544308, 1, 5, '2027-01-04 04:17:22.355113', '2027-01-04 04:17:22.38067', '2027-01-04 04:17:22.355113', '2027-01-04 04:17:22.380921', 0.018278837203979492, 1, 1, 0, 0, 0, 'etl1:6384:83a37a1d', NULL, NULL, '', 5, 6, '{"scenario":"A","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-02T00:00:00","id":5,"number":1,"plan":"BROKEN"},"variables":{"values":{"DAY":"2027-01-02","N":"0"},"withheld":["KEY"]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}', '{"after":["Step 1","ok"],"step":null,"committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":1,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}', false);
INSERT INTO snp_session VALUES (7, 'a2d5ad8d-aa31-4c7d-9182-86e21e73a75f', 'FAIL', 'FAIL', '001', 'GLOBAL', 'default', 'loadwatch', NULL, 'E', '7000', 'ODI-1217: Session FAIL (7) fails with return code 7000.
ODI-1226: Step Boom fails after 1 attempt(s).
Caused By: It broke', 'DAY=2027-01-02
N=0
KEY=***', NULL, 362243126961030422, 1, 5, '2027-01-04 04:17:22.368293', '2027-01-04 04:17:22.386883', '2027-01-04 04:17:22.368293', '2027-01-04 04:17:22.387199', 0.012509822845458984, 0, 0, 0, 0, 0, 'etl1:6384:83a37a1d', NULL, NULL, '', 5, 7, '{"scenario":"FAIL","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-02T00:00:00","id":5,"number":1,"plan":"BROKEN"},"variables":{"values":{"DAY":"2027-01-02","N":"0"},"withheld":["KEY"]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}', '{"after":null,"step":"Boom","committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":0,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}', false);
INSERT INTO snp_session VALUES (20, 'b2f787e0-b2df-4c2a-85ab-8887663176e4', 'HOLD', 'HOLD', '001', 'GLOBAL', 'default', 'loadwatch', NULL, 'R', NULL, NULL, 'DAY=2027-01-01
N=0', NULL, 717781271471241966, 1, 5, '2027-01-04 04:17:27.828313', NULL, '2027-01-04 04:17:27.818125', '2027-01-04 04:17:27.836656', NULL, 1, 1, 0, 0, 0, 'etl1:6628:5b94058a', NULL, NULL, '', 18, 20, '{"scenario":"HOLD","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-04T04:17:27","id":18,"number":1,"plan":"RUNNING"},"variables":{"values":{"DAY":"2027-01-01","N":"0"},"withheld":[]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}', '{"after":["Before","ok"],"step":"Wait","committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":1,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":2,"finished":{}}', false);
INSERT INTO snp_session VALUES (12, '65a5864b-0a7c-4b0a-857b-d87000fc72bb', 'FLAKY', 'FLAKY', '001', 'GLOBAL', 'default', 'loadwatch', NULL, 'E', '1', 'ODI-1217: Session FLAKY (12) fails with return code 1.
ODI-1226: Step Tasks fails after 1 attempt(s).
ODI-1228: Task insert into mended values (1) fails on the target connection dw.
Caused By: OperationalError: no such table: mended', NULL, 11, 200396827542440254, 1, 5, '2027-01-04 04:17:23.286167', '2027-01-04 04:17:23.292429', '2027-01-04 04:17:23.286167', '2027-01-04 04:17:23.292606', 0.004780292510986328, 1, 1, 0, 0, 0, 'etl1:6435:eb5e8909', NULL, NULL, '', 5, 12, '{"scenario":"FLAKY","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-02T00:00:00","id":5,"number":2,"plan":"BROKEN"},"variables":{"values":{},"withheld":[]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":11,"priority":0}', '{"after":null,"step":"Tasks","committed":{"tasks":1,"digest":"46771e262819966b585739ca00e7697e","counts":{"inserts":1,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":0,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}', false);
INSERT INTO snp_session VALUES (11, '850cd2aa-55eb-44fa-b80e-1f81fccea922', 'EVERY_KIND', 'EVERY_KIND', '001', 'GLOBAL', 'default', 'loadwatch', NULL, 'E', '1', 'ODI-1217: Session EVERY_KIND (11) fails with return code 1.
ODI-1226: Step Call fails after 1 attempt(s).
Caused By: OperationalError: no such table: mended
It came from the called session FLAKY (12).', 'DAY=2027-01-02
N=0
TRACED=3
KEY=***', NULL, 791284118663869589, 1, 5, '2027-01-04 04:17:23.190883', '2027-01-04 04:17:23.294524', '2027-01-04 04:17:23.190883', '2027-01-04 04:17:23.294728', 0.09878945350646973, 5, 5, 0, 0, 0, 'etl1:6435:eb5e8909', NULL, NULL, '', 5, 11, '{"scenario":"EVERY_KIND","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-02T00:00:00","id":5,"number":2,"plan":"BROKEN"},"variables":{"values":{"DAY":"2027-01-02","N":"0","TRACED":"3"},"withheld":["KEY"]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}', '{"after":["Evaluate","ok"],"step":"Call","committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":5,"updates":0,"deletes":0,"errors":0},"variables":{"values":{"N":"5","TRACED":"6"},"withheld":[]},"child":12,"executions":9,"finished":{"Sql":{"position":0,"digest":"2f6ae8e0d8c82e79d78223a1ddd44eac","counts":{"inserts":1,"updates":0,"deletes":0,"errors":0}},"File":{"position":1,"digest":"2f7001415f721a808f9023c8925858be","counts":{"inserts":1,"updates":0,"deletes":0,"errors":0}},"Copy":{"position":2,"digest":"747f7dee43b491344f65f879cbe0fa2c","counts":{"inserts":1,"updates":0,"deletes":0,"errors":0}},"Command":{"position":3,"digest":"f66a6de595dd65ad047e0a5e78e646ed","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"Python":{"position":4,"digest":"2bf5e47c8b193d58c9ef80958abc28c3","counts":{"inserts":2,"updates":0,"deletes":0,"errors":0}},"Set":{"position":5,"digest":"9a1c35f294cadc4e9239a414cc5fd2ed","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"Refresh":{"position":6,"digest":"19a8e53c6ebb60ca8bc91afa37bef512","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"Evaluate":{"position":7,"digest":"b5bc8167d6c17dd432b948c99a2a9a88","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}}}}', false);
INSERT INTO snp_session VALUES (13, '3b2b1e2d-04b0-4c63-b56b-72609f2d2e46', 'A', 'A', '001', 'GLOBAL', 'default', 'loadwatch', NULL, 'D', '0', NULL, 'DAY=2027-01-02
N=0
KEY=***', NULL, 1054692866321544308, 1, 5, '2027-01-04 04:17:23.302722', '2027-01-04 04:17:23.30867', '2027-01-04 04:17:23.302722', '2027-01-04 04:17:23.308867', 0.004110097885131836, 1, 1, 0, 0, 0, 'etl1:6435:eb5e8909', NULL, NULL, '', 5, 13, '{"scenario":"A","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-02T00:00:00","id":5,"number":2,"plan":"BROKEN"},"variables":{"values":{"DAY":"2027-01-02","N":"0"},"withheld":["KEY"]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":"EVERY_KIND","session_no":11,"session_name":"EVERY_KIND","message":"ODI-1217: Session EVERY_KIND (11) fails with return code 1.\nODI-1226: Step Call fails after 1 attempt(s).\nCaused By: OperationalError: no such table: mended\nIt came from the called session FLAKY (12).","cause":"OperationalError: no such table: mended\nIt came from the called session FLAKY (12)."},"parent":null,"priority":0}', '{"after":["Step 1","ok"],"step":null,"committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":1,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}', false);
INSERT INTO snp_session VALUES (17, 'cd4786a3-8650-41ad-bd97-be37e9841ee6', 'SLOW', 'SLOW', '001', 'GLOBAL', 'default', 'loadwatch', NULL, 'E', '7000', 'ODI-1217: Session SLOW (17) fails with return code 7000.
ODI-1226: Step Count fails after 1 attempt(s).
Caused By: LW-0002: The process that was running it has died.
It was etl1:6571:2d96e1d8.
Step Count is in doubt: it was committing, and may or may not have taken effect.', 'DAY=2027-01-01
N=0', NULL, 647014410067131929, 1, 5, '2027-01-04 04:17:25.670849', '2027-01-04 04:17:26.286288', '2027-01-04 04:17:25.670849', '2027-01-04 04:17:26.286288', 0.6195242404937744, 0, 0, 0, 0, 0, 'etl1:6571:2d96e1d8', NULL, NULL, '', 17, 17, '{"scenario":"SLOW","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-04T04:17:25","id":17,"number":1,"plan":null},"variables":{"values":{"DAY":"2027-01-01","N":"0"},"withheld":[]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}', '{"after":null,"step":"Count","committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":{"tasks":1,"digest":"7958e46d0fa28b58ed03885bca13d0e9","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"counts":{"inserts":0,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}', true);
INSERT INTO snp_session VALUES (19, '58bd8799-a2ae-4da6-829a-14ed6487e345', 'A', 'A', '001', 'GLOBAL', 'default', 'loadwatch', NULL, 'D', '0', NULL, 'DAY=2027-01-01
N=0', NULL, 1054692866321544308, 1, 5, '2027-01-04 04:17:27.789456', '2027-01-04 04:17:27.811889', '2027-01-04 04:17:27.789456', '2027-01-04 04:17:27.812167', 0.01679205894470215, 1, 1, 0, 0, 0, 'etl1:6628:5b94058a', NULL, NULL, '', 18, 19, '{"scenario":"A","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-04T04:17:27","id":18,"number":1,"plan":"RUNNING"},"variables":{"values":{"DAY":"2027-01-01","N":"0"},"withheld":[]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}', '{"after":["Step 1","ok"],"step":null,"committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":1,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}', false);
INSERT INTO snp_session VALUES (21, '9073504b-972b-407c-81f9-35190283de03', 'HOLD', 'HOLD', '001', 'GLOBAL', 'default', 'loadwatch', NULL, 'W', NULL, NULL, 'DAY=2027-01-01
N=0', NULL, NULL, 1, 5, '2027-01-04 04:17:28.631087', NULL, '2027-01-04 04:17:28.631087', '2027-01-04 04:17:28.631087', NULL, 0, 0, 0, 0, 0, 'etl1:6660:44f5f6ce', NULL, NULL, '', 21, 21, '{"scenario":"HOLD","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-04T04:17:28","id":21,"number":1,"plan":null},"variables":{"values":{"DAY":"2027-01-01","N":"0"},"withheld":[]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}', NULL, NULL);
INSERT INTO snp_step_log VALUES (2, 0, 1, 1054692866321544308, 1, '2027-01-04 04:17:21.531475', '2027-01-04 04:17:21.546762', 0.015287160873413086, 'D', '0', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_step_log VALUES (3, 0, 1, 166426187016413824, 1, '2027-01-04 04:17:21.556026', '2027-01-04 04:17:21.572264', 0.016237497329711914, 'D', '0', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_step_log VALUES (4, 0, 1, 893046649125873948, 1, '2027-01-04 04:17:21.57644', '2027-01-04 04:17:21.586171', 0.009731054306030273, 'D', '0', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_step_log VALUES (6, 0, 1, 1054692866321544308, 1, '2027-01-04 04:17:22.363466', '2027-01-04 04:17:22.380565', 0.01709914207458496, 'D', '0', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_step_log VALUES (7, 0, 1, 362243126961030422, 1, '2027-01-04 04:17:22.375353', '2027-01-04 04:17:22.386846', 0.011493206024169922, 'E', '7000', 'ODI-1226: Step Boom fails after 1 attempt(s).
Caused By: It broke', 0, 0, 0, 0, 0);
INSERT INTO snp_step_log VALUES (8, 0, 1, 362243126961030422, 1, '2027-01-04 04:17:22.400764', '2027-01-04 04:17:22.40257', 0.0018057823181152344, 'E', '7000', 'ODI-1226: Step Boom fails after 1 attempt(s).
Caused By: It broke', 0, 0, 0, 0, 0);
INSERT INTO snp_step_log VALUES (17, 0, 1, 647014410067131929, 1, '2027-01-04 04:17:25.67813', '2027-01-04 04:17:26.286288', NULL, 'E', NULL, 'LW-0002: The process that was running it has died.
It was etl1:6571:2d96e1d8.', 0, 0, 0, 0, 0);
INSERT INTO snp_step_log VALUES (9, 0, 1, 1054692866321544308, 1, '2027-01-04 04:17:22.411974', '2027-01-04 04:17:22.418717', 0.006743192672729492, 'D', '0', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_step_log VALUES (11, 0, 1, 791284118663869589, 1, '2027-01-04 04:17:23.204203', '2027-01-04 04:17:23.216384', 0.012180805206298828, 'D', '0', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_step_log VALUES (11, 1, 1, 791284118663869589, 2, '2027-01-04 04:17:23.216426', '2027-01-04 04:17:23.226734', 0.010308027267456055, 'D', '0', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_step_log VALUES (19, 0, 1, 1054692866321544308, 1, '2027-01-04 04:17:27.796109', '2027-01-04 04:17:27.811756', 0.015647172927856445, 'D', '0', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_step_log VALUES (11, 2, 1, 791284118663869589, 3, '2027-01-04 04:17:23.226778', '2027-01-04 04:17:23.233373', 0.006595611572265625, 'D', '0', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_step_log VALUES (11, 3, 1, 791284118663869589, 4, '2027-01-04 04:17:23.23341', '2027-01-04 04:17:23.237707', 0.004296541213989258, 'D', '0', NULL, 0, 0, 0, 0, 0);
INSERT INTO snp_step_log VALUES (11, 4, 1, 791284118663869589, 5, '2027-01-04 04:17:23.237738', '2027-01-04 04:17:23.268206', 0.030468225479125977, 'D', '0', NULL, 2, 2, 0, 0, 0);
INSERT INTO snp_step_log VALUES (11, 5, 1, 791284118663869589, 6, '2027-01-04 04:17:23.268255', '2027-01-04 04:17:23.275636', 0.007381439208984375, 'D', '0', NULL, 0, 0, 0, 0, 0);
INSERT INTO snp_step_log VALUES (11, 6, 1, 791284118663869589, 7, '2027-01-04 04:17:23.275673', '2027-01-04 04:17:23.280154', 0.00448155403137207, 'D', '0', NULL, 0, 0, 0, 0, 0);
INSERT INTO snp_step_log VALUES (11, 7, 1, 791284118663869589, 8, '2027-01-04 04:17:23.280185', '2027-01-04 04:17:23.28423', 0.004045248031616211, 'D', '0', NULL, 0, 0, 0, 0, 0);
INSERT INTO snp_step_log VALUES (12, 0, 1, 200396827542440254, 1, '2027-01-04 04:17:23.287803', '2027-01-04 04:17:23.292394', 0.0045909881591796875, 'E', '1', 'ODI-1226: Step Tasks fails after 1 attempt(s).
ODI-1228: Task insert into mended values (1) fails on the target connection dw.
Caused By: OperationalError: no such table: mended', 1, 1, 0, 0, 0);
INSERT INTO snp_step_log VALUES (11, 11, 1, 791284118663869589, 9, '2027-01-04 04:17:23.284266', '2027-01-04 04:17:23.294412', 0.010145902633666992, 'E', '1', 'ODI-1226: Step Call fails after 1 attempt(s).
Caused By: OperationalError: no such table: mended
It came from the called session FLAKY (12).', 0, 0, 0, 0, 0);
INSERT INTO snp_step_log VALUES (13, 0, 1, 1054692866321544308, 1, '2027-01-04 04:17:23.304776', '2027-01-04 04:17:23.308582', 0.003805875778198242, 'D', '0', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_step_log VALUES (20, 0, 1, 717781271471241966, 1, '2027-01-04 04:17:27.829988', '2027-01-04 04:17:27.836351', 0.0063631534576416016, 'D', '0', NULL, 1, 1, 0, 0, 0);
INSERT INTO snp_step_log VALUES (20, 1, 1, 717781271471241966, 2, '2027-01-04 04:17:27.8364', NULL, NULL, 'R', NULL, NULL, 0, 0, 0, 0, 0);
ALTER TABLE ONLY lw_journal_version
    ADD CONSTRAINT lw_journal_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY lw_schedule
    ADD CONSTRAINT lw_schedule_pkey PRIMARY KEY (schedule_key);
ALTER TABLE ONLY lw_stop
    ADD CONSTRAINT lw_stop_pkey PRIMARY KEY (ticket, immediate);
ALTER TABLE ONLY lw_worker
    ADD CONSTRAINT lw_worker_pkey PRIMARY KEY (worker_id);
ALTER TABLE ONLY snp_id
    ADD CONSTRAINT snp_id_pkey PRIMARY KEY (id_tbl);
ALTER TABLE ONLY snp_lp_inst
    ADD CONSTRAINT snp_lp_inst_pkey PRIMARY KEY (i_lp_inst);
ALTER TABLE ONLY snp_lpi_exc_log
    ADD CONSTRAINT snp_lpi_exc_log_pkey PRIMARY KEY (i_lp_inst, i_lp_step, nb_run, i_lp_step_except);
ALTER TABLE ONLY snp_lpi_run
    ADD CONSTRAINT snp_lpi_run_pkey PRIMARY KEY (i_lp_inst, nb_run);
ALTER TABLE ONLY snp_lpi_step_log
    ADD CONSTRAINT snp_lpi_step_log_pkey PRIMARY KEY (i_lp_inst, i_lp_step, nb_run);
ALTER TABLE ONLY snp_lpi_step
    ADD CONSTRAINT snp_lpi_step_pkey PRIMARY KEY (i_lp_inst, i_lp_step);
ALTER TABLE ONLY snp_lpi_var_log
    ADD CONSTRAINT snp_lpi_var_log_pkey PRIMARY KEY (i_lp_inst, i_lp_step, nb_run, var_name);
ALTER TABLE ONLY snp_sb
    ADD CONSTRAINT snp_sb_pkey PRIMARY KEY (sb_no);
ALTER TABLE ONLY snp_sb_step
    ADD CONSTRAINT snp_sb_step_pkey PRIMARY KEY (sb_no, nno);
ALTER TABLE ONLY snp_sb_task
    ADD CONSTRAINT snp_sb_task_pkey PRIMARY KEY (sb_no, nno, scen_task_no);
ALTER TABLE ONLY snp_sess_task_log
    ADD CONSTRAINT snp_sess_task_log_pkey PRIMARY KEY (sess_no, nno, nb_run, scen_task_no);
ALTER TABLE ONLY snp_session
    ADD CONSTRAINT snp_session_pkey PRIMARY KEY (sess_no);
ALTER TABLE ONLY snp_step_log
    ADD CONSTRAINT snp_step_log_pkey PRIMARY KEY (sess_no, nno, nb_run);
CREATE INDEX idx_lpi_date ON snp_lp_inst USING btree (last_date);
CREATE INDEX idx_lpi_run ON snp_lpi_run USING btree (last_date);
CREATE INDEX idx_lpiel_sn ON snp_lpi_exc_log USING btree (sess_no);
CREATE INDEX idx_lpist_sn ON snp_lpi_step_log USING btree (sess_no);
CREATE INDEX idx_ses_f_date ON snp_session USING btree (first_date);
CREATE INDEX idx_session_date ON snp_session USING btree (last_date);
CREATE INDEX lw_run_unfinished ON snp_lpi_run USING btree (load_plan_name) WHERE (status = ANY (ARRAY['W'::text, 'R'::text]));
CREATE INDEX lw_session_root ON snp_session USING btree (lw_root);
CREATE INDEX lw_session_unfinished ON snp_session USING btree (scen_name) WHERE (sess_status = ANY (ARRAY['W'::text, 'Q'::text, 'R'::text]));

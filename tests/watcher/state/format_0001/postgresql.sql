-- Written by the first release of Loadwatch, at 07:06 on 2026-03-03 in Berlin. Never edit it.
CREATE TABLE public.alerts (
    id bigint NOT NULL,
    repository text NOT NULL,
    lead_id bigint NOT NULL,
    opened_at double precision NOT NULL,
    closed_at double precision,
    acknowledged_at double precision,
    acknowledged_by text
);
CREATE TABLE public.attempts (
    kind text NOT NULL,
    number bigint NOT NULL,
    run bigint NOT NULL,
    status text NOT NULL,
    global_id text,
    created text,
    name text NOT NULL,
    restarts bigint,
    end_stamp text,
    job_name text NOT NULL,
    context text NOT NULL,
    entity text NOT NULL,
    process text,
    agent text,
    keywords text,
    began_at double precision,
    ended_at double precision,
    duration double precision,
    inserts bigint NOT NULL,
    updates bigint NOT NULL,
    deletes bigint NOT NULL,
    errors bigint NOT NULL,
    parent bigint,
    worker text,
    at double precision NOT NULL,
    id bigint NOT NULL,
    job_id bigint NOT NULL,
    plan text,
    instance bigint,
    plan_run bigint,
    is_current boolean NOT NULL,
    silent boolean NOT NULL,
    flagged text NOT NULL,
    repository text NOT NULL
);
CREATE TABLE public.concerns (
    job_id bigint NOT NULL,
    rule text NOT NULL,
    repository text NOT NULL,
    value json NOT NULL
);
CREATE TABLE public.deliveries (
    mail_id bigint NOT NULL,
    recipient text NOT NULL,
    state text NOT NULL,
    tries integer NOT NULL,
    next_at double precision NOT NULL,
    error text,
    refused_since double precision,
    settled_at double precision
);
CREATE TABLE public.findings (
    repository text NOT NULL,
    job_id bigint NOT NULL,
    rule text NOT NULL,
    severity text NOT NULL,
    kind text NOT NULL,
    number bigint,
    attempt_id bigint,
    at double precision NOT NULL,
    found_at double precision NOT NULL,
    key text NOT NULL,
    family text,
    facts json NOT NULL,
    id bigint NOT NULL,
    alert_id bigint,
    mended_at double precision,
    waived text,
    message bytea NOT NULL
);
CREATE TABLE public.jobs (
    id bigint NOT NULL,
    repository text NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    context text NOT NULL,
    entity text NOT NULL,
    placeholder boolean NOT NULL,
    last_at double precision,
    last_number bigint,
    last_status text,
    last_duration double precision,
    last_rows bigint,
    last_success_at double precision,
    done bigint NOT NULL,
    warning bigint NOT NULL,
    failed bigint NOT NULL,
    inserts bigint NOT NULL,
    updates bigint NOT NULL,
    deletes bigint NOT NULL,
    errors bigint NOT NULL
);
CREATE TABLE public.lease (
    id bigint NOT NULL,
    holder text NOT NULL,
    expires_at double precision NOT NULL
);
CREATE TABLE public.mails (
    id bigint NOT NULL,
    receiver text NOT NULL,
    message_id text NOT NULL,
    subject text NOT NULL,
    destination text NOT NULL,
    made_at double precision NOT NULL,
    is_trouble boolean NOT NULL,
    content bytea,
    minimal bytea
);
CREATE TABLE public.marks (
    repository text NOT NULL,
    name text NOT NULL,
    value json NOT NULL
);
CREATE TABLE public.notices (
    alert_id bigint NOT NULL,
    finding_id bigint NOT NULL,
    receiver text NOT NULL,
    role text NOT NULL,
    derived boolean NOT NULL,
    id bigint NOT NULL,
    due_at double precision,
    held_for text,
    waived text,
    mail_id bigint,
    passed_to_fallback boolean NOT NULL
);
CREATE TABLE public.silences (
    id bigint NOT NULL,
    starts_at double precision NOT NULL,
    ends_at double precision NOT NULL,
    match json NOT NULL,
    rule text,
    alert_id bigint,
    comment text NOT NULL
);
CREATE TABLE public.state_version (
    version_num character varying(32) NOT NULL
);
CREATE TABLE public.threads (
    alert_id bigint NOT NULL,
    receiver text NOT NULL,
    message_id text NOT NULL,
    mailed_at double precision NOT NULL,
    said_recovered boolean NOT NULL,
    recoveries integer NOT NULL
);
INSERT INTO public.alerts (id, repository, lead_id, opened_at, closed_at, acknowledged_at, acknowledged_by) VALUES (1, 'prod', 1, 1772506980, NULL, NULL, NULL);
INSERT INTO public.alerts (id, repository, lead_id, opened_at, closed_at, acknowledged_at, acknowledged_by) VALUES (3, 'prod', 3, 1772507100, NULL, NULL, NULL);
INSERT INTO public.alerts (id, repository, lead_id, opened_at, closed_at, acknowledged_at, acknowledged_by) VALUES (4, 'prod', 4, 1772507220, 1772507340, NULL, NULL);
INSERT INTO public.alerts (id, repository, lead_id, opened_at, closed_at, acknowledged_at, acknowledged_by) VALUES (5, 'prod', 6, 1772507460, NULL, NULL, NULL);
INSERT INTO public.alerts (id, repository, lead_id, opened_at, closed_at, acknowledged_at, acknowledged_by) VALUES (2, 'prod', 2, 1772506980, NULL, 1772507460, 'ann');
INSERT INTO public.alerts (id, repository, lead_id, opened_at, closed_at, acknowledged_at, acknowledged_by) VALUES (6, 'prod', 7, 1772507640, NULL, NULL, NULL);
INSERT INTO public.alerts (id, repository, lead_id, opened_at, closed_at, acknowledged_at, acknowledged_by) VALUES (7, 'prod', 8, 1772507880, NULL, NULL, NULL);
INSERT INTO public.alerts (id, repository, lead_id, opened_at, closed_at, acknowledged_at, acknowledged_by) VALUES (8, 'prod', 10, 1772514180, NULL, NULL, NULL);
INSERT INTO public.alerts (id, repository, lead_id, opened_at, closed_at, acknowledged_at, acknowledged_by) VALUES (9, 'prod', 11, 1772514180, NULL, NULL, NULL);
INSERT INTO public.alerts (id, repository, lead_id, opened_at, closed_at, acknowledged_at, acknowledged_by) VALUES (10, 'prod', 12, 1772514480, NULL, NULL, NULL);
INSERT INTO public.alerts (id, repository, lead_id, opened_at, closed_at, acknowledged_at, acknowledged_by) VALUES (11, '', 13, 1772517660, 1772517660, NULL, NULL);
INSERT INTO public.alerts (id, repository, lead_id, opened_at, closed_at, acknowledged_at, acknowledged_by) VALUES (12, 'prod', 15, 1772517780, 1772517900, NULL, NULL);
INSERT INTO public.alerts (id, repository, lead_id, opened_at, closed_at, acknowledged_at, acknowledged_by) VALUES (13, 'prod', 17, 1772517960, NULL, NULL, NULL);
INSERT INTO public.attempts (kind, number, run, status, global_id, created, name, restarts, end_stamp, job_name, context, entity, process, agent, keywords, began_at, ended_at, duration, inserts, updates, deletes, errors, parent, worker, at, id, job_id, plan, instance, plan_run, is_current, silent, flagged, repository) VALUES ('session', 101, 0, 'D', 'cd613e30-d8f1-6adf-91b7-584a2265b1f5', '2026-03-02 04:00:00.000000', 'REPORT', 1, '2026-03-02 04:00:00.000000', 'REPORT', 'PROD', '', NULL, 'AGENT', NULL, 1772420400, 1772420400, 0, 10, 0, 0, 0, NULL, NULL, 1772420400, 1, 1, NULL, NULL, NULL, true, true, '', 'prod');
INSERT INTO public.attempts (kind, number, run, status, global_id, created, name, restarts, end_stamp, job_name, context, entity, process, agent, keywords, began_at, ended_at, duration, inserts, updates, deletes, errors, parent, worker, at, id, job_id, plan, instance, plan_run, is_current, silent, flagged, repository) VALUES ('session', 102, 0, 'D', '1e2feb89-414c-343c-1027-c4d1c386bbc4', '2026-03-03 03:59:00.000000', 'POLL', 1, '2026-03-03 03:59:00.000000', 'POLL', 'PROD', '', NULL, 'AGENT', NULL, 1772506740, 1772506740, 0, 10, 0, 0, 0, NULL, NULL, 1772506740, 2, 2, NULL, NULL, NULL, true, true, '', 'prod');
INSERT INTO public.attempts (kind, number, run, status, global_id, created, name, restarts, end_stamp, job_name, context, entity, process, agent, keywords, began_at, ended_at, duration, inserts, updates, deletes, errors, parent, worker, at, id, job_id, plan, instance, plan_run, is_current, silent, flagged, repository) VALUES ('session', 201, 0, 'E', '78e51061-7311-d8a3-c2ce-6f447ed4d57b', '2026-03-03 04:01:00.000000', 'OPEN', 1, '2026-03-03 04:01:00.000000', 'OPEN', 'PROD', '', NULL, 'AGENT', NULL, 1772506860, 1772506860, 0, 0, 0, 0, 0, NULL, NULL, 1772506860, 3, 3, NULL, NULL, NULL, true, false, '', 'prod');
INSERT INTO public.attempts (kind, number, run, status, global_id, created, name, restarts, end_stamp, job_name, context, entity, process, agent, keywords, began_at, ended_at, duration, inserts, updates, deletes, errors, parent, worker, at, id, job_id, plan, instance, plan_run, is_current, silent, flagged, repository) VALUES ('session', 202, 0, 'E', '35bf992d-c9e9-c616-612e-7696a6cecc1b', '2026-03-03 04:01:00.000000', 'ACKED', 1, '2026-03-03 04:01:00.000000', 'ACKED', 'PROD', '', NULL, 'AGENT', NULL, 1772506860, 1772506860, 0, 0, 0, 0, 0, NULL, NULL, 1772506860, 4, 4, NULL, NULL, NULL, true, false, '', 'prod');
INSERT INTO public.attempts (kind, number, run, status, global_id, created, name, restarts, end_stamp, job_name, context, entity, process, agent, keywords, began_at, ended_at, duration, inserts, updates, deletes, errors, parent, worker, at, id, job_id, plan, instance, plan_run, is_current, silent, flagged, repository) VALUES ('session', 203, 0, 'E', 'e4b06ce6-0741-c7a8-7ce4-2c8218072e8c', '2026-03-03 04:03:00.000000', 'MUTED', 1, '2026-03-03 04:03:00.000000', 'MUTED', 'PROD', '', NULL, 'AGENT', NULL, 1772506980, 1772506980, 0, 0, 0, 0, 0, NULL, NULL, 1772506980, 5, 5, NULL, NULL, NULL, true, false, '', 'prod');
INSERT INTO public.attempts (kind, number, run, status, global_id, created, name, restarts, end_stamp, job_name, context, entity, process, agent, keywords, began_at, ended_at, duration, inserts, updates, deletes, errors, parent, worker, at, id, job_id, plan, instance, plan_run, is_current, silent, flagged, repository) VALUES ('session', 205, 0, 'E', 'b2221a58-008a-05a6-c464-7159c324c985', '2026-03-03 04:05:00.000000', 'HEALED', 1, '2026-03-03 04:05:00.000000', 'HEALED', 'PROD', '', NULL, 'AGENT', NULL, 1772507100, 1772507100, 0, 0, 0, 0, 0, NULL, NULL, 1772507100, 7, 7, NULL, NULL, NULL, true, false, '', 'prod');
INSERT INTO public.attempts (kind, number, run, status, global_id, created, name, restarts, end_stamp, job_name, context, entity, process, agent, keywords, began_at, ended_at, duration, inserts, updates, deletes, errors, parent, worker, at, id, job_id, plan, instance, plan_run, is_current, silent, flagged, repository) VALUES ('session', 206, 0, 'D', 'cd447e35-b8b6-d8fe-442e-3d437204e52d', '2026-03-03 04:07:00.000000', 'HEALED', 1, '2026-03-03 04:07:00.000000', 'HEALED', 'PROD', '', NULL, 'AGENT', NULL, 1772507220, 1772507220, 0, 10, 0, 0, 0, NULL, NULL, 1772507220, 8, 7, NULL, NULL, NULL, true, false, '', 'prod');
INSERT INTO public.attempts (kind, number, run, status, global_id, created, name, restarts, end_stamp, job_name, context, entity, process, agent, keywords, began_at, ended_at, duration, inserts, updates, deletes, errors, parent, worker, at, id, job_id, plan, instance, plan_run, is_current, silent, flagged, repository) VALUES ('session', 207, 0, 'D', '1a2b8f1f-f1fd-42a2-9755-d4c13a902931', '2026-03-03 04:09:00.000000', 'EMPTY', 1, '2026-03-03 04:09:00.000000', 'EMPTY', 'PROD', '', NULL, 'AGENT', NULL, 1772507340, 1772507340, 0, 0, 0, 0, 0, NULL, NULL, 1772507340, 9, 8, NULL, NULL, NULL, true, false, '', 'prod');
INSERT INTO public.attempts (kind, number, run, status, global_id, created, name, restarts, end_stamp, job_name, context, entity, process, agent, keywords, began_at, ended_at, duration, inserts, updates, deletes, errors, parent, worker, at, id, job_id, plan, instance, plan_run, is_current, silent, flagged, repository) VALUES ('session', 208, 0, 'E', '05b6e6e3-07d4-bedc-5143-1193e6c3f339', '2026-03-03 04:12:00.000000', 'HELD', 1, '2026-03-03 04:12:00.000000', 'HELD', 'PROD', '', NULL, 'AGENT', NULL, 1772507520, 1772507520, 0, 0, 0, 0, 0, NULL, NULL, 1772507520, 10, 9, NULL, NULL, NULL, true, false, '', 'prod');
INSERT INTO public.attempts (kind, number, run, status, global_id, created, name, restarts, end_stamp, job_name, context, entity, process, agent, keywords, began_at, ended_at, duration, inserts, updates, deletes, errors, parent, worker, at, id, job_id, plan, instance, plan_run, is_current, silent, flagged, repository) VALUES ('session', 302, 0, 'D', 'afbd67f9-6196-99cf-e198-8ad9f06c144a', '2026-03-03 04:14:00.000000', 'STAGE', 1, '2026-03-03 04:14:00.000000', 'STAGE', 'PROD', '', NULL, 'AGENT', NULL, 1772507640, 1772507640, 0, 10, 0, 0, 0, NULL, NULL, 1772507640, 11, 10, 'NIGHTLY', 301, 1, true, false, '', 'prod');
INSERT INTO public.attempts (kind, number, run, status, global_id, created, name, restarts, end_stamp, job_name, context, entity, process, agent, keywords, began_at, ended_at, duration, inserts, updates, deletes, errors, parent, worker, at, id, job_id, plan, instance, plan_run, is_current, silent, flagged, repository) VALUES ('session', 303, 0, 'E', 'b9d179e0-6c0f-d4f5-f813-0c4237730edf', '2026-03-03 04:16:00.000000', 'FACTS', 1, '2026-03-03 04:16:00.000000', 'FACTS', 'PROD', '', NULL, 'AGENT', NULL, 1772507760, 1772507760, 0, 0, 0, 0, 0, NULL, NULL, 1772507760, 13, 12, 'NIGHTLY', 301, 1, true, false, '', 'prod');
INSERT INTO public.attempts (kind, number, run, status, global_id, created, name, restarts, end_stamp, job_name, context, entity, process, agent, keywords, began_at, ended_at, duration, inserts, updates, deletes, errors, parent, worker, at, id, job_id, plan, instance, plan_run, is_current, silent, flagged, repository) VALUES ('run', 301, 1, 'E', '025b413f-8a9a-021e-a648-a7dd06839eb9', '2026-03-03 04:14:00.000000', 'NIGHTLY', NULL, '2026-03-03 04:16:00.000000', 'NIGHTLY', 'PROD', '', NULL, NULL, NULL, 1772507640, 1772507760, 120, 0, 0, 0, 0, NULL, NULL, 1772507760, 12, 11, 'NIGHTLY', 301, 1, true, false, '', 'prod');
INSERT INTO public.attempts (kind, number, run, status, global_id, created, name, restarts, end_stamp, job_name, context, entity, process, agent, keywords, began_at, ended_at, duration, inserts, updates, deletes, errors, parent, worker, at, id, job_id, plan, instance, plan_run, is_current, silent, flagged, repository) VALUES ('session', 204, 0, 'R', '9b810e76-6ec9-d286-63ca-828dd5f4b3b2', '2026-03-03 04:03:00.000000', 'HUNG', 1, NULL, 'HUNG', 'PROD', '', NULL, 'AGENT', NULL, 1772506980, NULL, NULL, 0, 0, 0, 0, NULL, NULL, 1772506980, 6, 6, NULL, NULL, NULL, true, false, 'slow', 'prod');
INSERT INTO public.attempts (kind, number, run, status, global_id, created, name, restarts, end_stamp, job_name, context, entity, process, agent, keywords, began_at, ended_at, duration, inserts, updates, deletes, errors, parent, worker, at, id, job_id, plan, instance, plan_run, is_current, silent, flagged, repository) VALUES ('session', 401, 0, 'R', 'c381e88f-38c0-c8fd-8712-b8bc076f3787', '2026-03-03 07:01:00.000000', 'RUNNING', 1, NULL, 'RUNNING', 'PROD', '', NULL, 'AGENT', NULL, 1772517660, NULL, NULL, 0, 0, 0, 0, NULL, NULL, 1772517660, 14, 13, NULL, NULL, NULL, true, false, '', 'prod');
INSERT INTO public.attempts (kind, number, run, status, global_id, created, name, restarts, end_stamp, job_name, context, entity, process, agent, keywords, began_at, ended_at, duration, inserts, updates, deletes, errors, parent, worker, at, id, job_id, plan, instance, plan_run, is_current, silent, flagged, repository) VALUES ('session', 402, 0, 'E', '8d88348a-7eed-8d14-f06d-3fef701966a0', '2026-03-03 07:01:00.000000', 'FLAKY', 1, '2026-03-03 07:01:00.000000', 'FLAKY', 'PROD', '', NULL, 'AGENT', NULL, 1772517660, 1772517660, 0, 0, 0, 0, 0, NULL, NULL, 1772517660, 15, 14, NULL, NULL, NULL, true, false, '', 'prod');
INSERT INTO public.attempts (kind, number, run, status, global_id, created, name, restarts, end_stamp, job_name, context, entity, process, agent, keywords, began_at, ended_at, duration, inserts, updates, deletes, errors, parent, worker, at, id, job_id, plan, instance, plan_run, is_current, silent, flagged, repository) VALUES ('session', 403, 0, 'E', 'ad45f23d-3b1a-11df-587f-d2803bab6c39', '2026-03-03 07:01:00.000000', 'BLINK', 1, '2026-03-03 07:01:00.000000', 'BLINK', 'PROD', '', NULL, 'AGENT', NULL, 1772517660, 1772517660, 0, 0, 0, 0, 0, NULL, NULL, 1772517660, 16, 15, NULL, NULL, NULL, true, false, '', 'prod');
INSERT INTO public.attempts (kind, number, run, status, global_id, created, name, restarts, end_stamp, job_name, context, entity, process, agent, keywords, began_at, ended_at, duration, inserts, updates, deletes, errors, parent, worker, at, id, job_id, plan, instance, plan_run, is_current, silent, flagged, repository) VALUES ('session', 404, 0, 'D', 'f3c64af7-75a8-9294-c2cd-789a380208a9', '2026-03-03 07:03:00.000000', 'BLINK', 1, '2026-03-03 07:03:00.000000', 'BLINK', 'PROD', '', NULL, 'AGENT', NULL, 1772517780, 1772517780, 0, 10, 0, 0, 0, NULL, NULL, 1772517780, 17, 15, NULL, NULL, NULL, true, false, '', 'prod');
INSERT INTO public.attempts (kind, number, run, status, global_id, created, name, restarts, end_stamp, job_name, context, entity, process, agent, keywords, began_at, ended_at, duration, inserts, updates, deletes, errors, parent, worker, at, id, job_id, plan, instance, plan_run, is_current, silent, flagged, repository) VALUES ('session', 405, 0, 'E', '6a8ac4ba-0580-5975-ed2f-89d94a2f20aa', '2026-03-03 07:05:00.000000', 'UNSENT', 1, '2026-03-03 07:05:00.000000', 'UNSENT', 'PROD', '', NULL, 'AGENT', NULL, 1772517900, 1772517900, 0, 0, 0, 0, 0, NULL, NULL, 1772517900, 18, 16, NULL, NULL, NULL, true, false, '', 'prod');
INSERT INTO public.concerns (job_id, rule, repository, value) VALUES (3, 'failures', 'prod', '{"job_id": 3, "rule": "failures", "touched_at": 1772506980.0, "order": [1772506860.0, 201, 3], "streak": 1, "alert_id": 1, "finding_id": 1, "receivers": ["admins"], "causes": ["error:1281ac6dc817bbc5"], "unfinished": [], "mended_at": null}');
INSERT INTO public.concerns (job_id, rule, repository, value) VALUES (4, 'failures', 'prod', '{"job_id": 4, "rule": "failures", "touched_at": 1772506980.0, "order": [1772506860.0, 202, 4], "streak": 1, "alert_id": 2, "finding_id": 2, "receivers": ["admins"], "causes": ["error:23c5c09f5acc24f3"], "unfinished": [], "mended_at": null}');
INSERT INTO public.concerns (job_id, rule, repository, value) VALUES (5, 'failures', 'prod', '{"job_id": 5, "rule": "failures", "touched_at": 1772507100.0, "order": [1772506980.0, 203, 5], "streak": 1, "alert_id": 3, "finding_id": 3, "receivers": ["admins"], "causes": ["error:1fcce3fc6133abe7"], "unfinished": [], "mended_at": null}');
INSERT INTO public.concerns (job_id, rule, repository, value) VALUES (8, 'empty', 'prod', '{"job_id": 8, "rule": "empty", "touched_at": 1772507460.0, "order": [1772507340.0, 207, 9], "streak": 1, "alert_id": 5, "finding_id": 6, "receivers": ["admins"], "causes": ["no_rows:"], "unfinished": [], "mended_at": null}');
INSERT INTO public.concerns (job_id, rule, repository, value) VALUES (9, 'failures', 'prod', '{"job_id": 9, "rule": "failures", "touched_at": 1772507640.0, "order": [1772507520.0, 208, 10], "streak": 1, "alert_id": 6, "finding_id": 7, "receivers": ["admins"], "causes": ["error:6f76be04f4f0bcf7"], "unfinished": [], "mended_at": null}');
INSERT INTO public.concerns (job_id, rule, repository, value) VALUES (12, 'failures', 'prod', '{"job_id": 12, "rule": "failures", "touched_at": 1772507880.0, "order": [1772507760.0, 303, 13], "streak": 1, "alert_id": 7, "finding_id": 8, "receivers": ["admins"], "causes": ["error:c1ee09f89572ce20"], "unfinished": [], "mended_at": null}');
INSERT INTO public.concerns (job_id, rule, repository, value) VALUES (11, 'failures', 'prod', '{"job_id": 11, "rule": "failures", "touched_at": 1772507880.0, "order": [1772507760.0, 301, 12], "streak": 1, "alert_id": null, "finding_id": null, "receivers": [], "causes": [], "unfinished": [], "mended_at": null}');
INSERT INTO public.concerns (job_id, rule, repository, value) VALUES (2, 'polling', 'prod', '{"job_id": 2, "rule": "polling", "touched_at": 1772514180.0, "order": [1772513940.0, 0, 0], "streak": 1, "alert_id": 8, "finding_id": 10, "receivers": ["admins"], "causes": ["deadline:"], "unfinished": [], "mended_at": null}');
INSERT INTO public.concerns (job_id, rule, repository, value) VALUES (1, 'report-ready', 'prod', '{"job_id": 1, "rule": "report-ready", "touched_at": 1772514180.0, "order": [1772514000.0, 0, 0], "streak": 1, "alert_id": 9, "finding_id": 11, "receivers": ["admins"], "causes": ["deadline:"], "unfinished": [], "mended_at": null}');
INSERT INTO public.concerns (job_id, rule, repository, value) VALUES (6, 'slow', 'prod', '{"job_id": 6, "rule": "slow", "touched_at": 1772514480.0, "order": [1772514480.0, 204, 6], "streak": 1, "alert_id": 10, "finding_id": 12, "receivers": ["admins"], "causes": ["duration:7200.0 None"], "unfinished": [6], "mended_at": null}');
INSERT INTO public.concerns (job_id, rule, repository, value) VALUES (14, 'flaky', 'prod', '{"job_id": 14, "rule": "flaky", "touched_at": 1772517780.0, "order": [1772517660.0, 402, 15], "streak": 1, "alert_id": null, "finding_id": null, "receivers": [], "causes": [], "unfinished": [], "mended_at": null}');
INSERT INTO public.concerns (job_id, rule, repository, value) VALUES (15, 'failures', 'prod', '{"job_id": 15, "rule": "failures", "touched_at": 1772517780.0, "order": [1772517660.0, 403, 16], "streak": 0, "alert_id": 12, "finding_id": 15, "receivers": ["admins"], "causes": ["error:a5fc2b247e1e788f"], "unfinished": [], "mended_at": 1772517900.0}');
INSERT INTO public.concerns (job_id, rule, repository, value) VALUES (16, 'failures', 'prod', '{"job_id": 16, "rule": "failures", "touched_at": 1772517960.0, "order": [1772517900.0, 405, 18], "streak": 1, "alert_id": 13, "finding_id": 17, "receivers": ["admins"], "causes": ["error:62018696cc602f47"], "unfinished": [], "mended_at": null}');
INSERT INTO public.deliveries (mail_id, recipient, state, tries, next_at, error, refused_since, settled_at) VALUES (1, 'etl@example.com', 'sent', 1, 1772506982, NULL, NULL, 1772506980);
INSERT INTO public.deliveries (mail_id, recipient, state, tries, next_at, error, refused_since, settled_at) VALUES (2, 'etl@example.com', 'sent', 1, 1772506982, NULL, NULL, 1772506980);
INSERT INTO public.deliveries (mail_id, recipient, state, tries, next_at, error, refused_since, settled_at) VALUES (3, 'etl@example.com', 'sent', 1, 1772507102, NULL, NULL, 1772507100);
INSERT INTO public.deliveries (mail_id, recipient, state, tries, next_at, error, refused_since, settled_at) VALUES (4, 'etl@example.com', 'sent', 1, 1772507222, NULL, NULL, 1772507220);
INSERT INTO public.deliveries (mail_id, recipient, state, tries, next_at, error, refused_since, settled_at) VALUES (5, 'etl@example.com', 'sent', 1, 1772507342, NULL, NULL, 1772507340);
INSERT INTO public.deliveries (mail_id, recipient, state, tries, next_at, error, refused_since, settled_at) VALUES (6, 'etl@example.com', 'sent', 1, 1772507462, NULL, NULL, 1772507460);
INSERT INTO public.deliveries (mail_id, recipient, state, tries, next_at, error, refused_since, settled_at) VALUES (7, 'etl@example.com', 'sent', 1, 1772507882, NULL, NULL, 1772507880);
INSERT INTO public.deliveries (mail_id, recipient, state, tries, next_at, error, refused_since, settled_at) VALUES (8, 'etl@example.com', 'sent', 1, 1772514182, NULL, NULL, 1772514180);
INSERT INTO public.deliveries (mail_id, recipient, state, tries, next_at, error, refused_since, settled_at) VALUES (9, 'etl@example.com', 'sent', 1, 1772514182, NULL, NULL, 1772514180);
INSERT INTO public.deliveries (mail_id, recipient, state, tries, next_at, error, refused_since, settled_at) VALUES (10, 'etl@example.com', 'sent', 1, 1772514482, NULL, NULL, 1772514480);
INSERT INTO public.deliveries (mail_id, recipient, state, tries, next_at, error, refused_since, settled_at) VALUES (11, 'etl@example.com', 'sent', 1, 1772517662, NULL, NULL, 1772517660);
INSERT INTO public.deliveries (mail_id, recipient, state, tries, next_at, error, refused_since, settled_at) VALUES (12, 'etl@example.com', 'sent', 1, 1772517782, NULL, NULL, 1772517780);
INSERT INTO public.deliveries (mail_id, recipient, state, tries, next_at, error, refused_since, settled_at) VALUES (13, 'etl@example.com', 'sent', 1, 1772517902, NULL, NULL, 1772517900);
INSERT INTO public.findings (repository, job_id, rule, severity, kind, number, attempt_id, at, found_at, key, family, facts, id, alert_id, mended_at, waived, message) VALUES ('prod', 3, 'failures', 'critical', 'session', 201, 3, 1772506860, 1772506980, 'error:1281ac6dc817bbc5', 'failed:session:201', '{"label": "Error occurred on", "predicate": "failed", "name": "OPEN", "job": "OPEN", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772506860.0, "ended_at": 1772506860.0, "duration": 0, "counts": [0, 0, 0, 0], "cause": "ORA-00942: table or view does not exist", "codes": ["ORA-00942", "ODI-1217"]}', 1, 1, NULL, NULL, '\x78010dcb4b0ec2201405d0b9abb81b28298d8991999f0e4c8ca85d019667a421a0bcd78fbbd7333ff678aa74a337061d31879c60afed054f1722630ef24221194b429f3d41abd5c18d4c1efbafc1e026a7f81355773bb74b4f6ff97f037bdf5575bd5d3706e21e91900ba640337c2646ca025a02cb0f643b281a');
INSERT INTO public.findings (repository, job_id, rule, severity, kind, number, attempt_id, at, found_at, key, family, facts, id, alert_id, mended_at, waived, message) VALUES ('prod', 4, 'failures', 'critical', 'session', 202, 4, 1772506860, 1772506980, 'error:23c5c09f5acc24f3', 'failed:session:202', '{"label": "Error occurred on", "predicate": "failed", "name": "ACKED", "job": "ACKED", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772506860.0, "ended_at": 1772506860.0, "duration": 0, "counts": [0, 0, 0, 0], "cause": "ORA-01555: snapshot too old", "codes": ["ORA-01555", "ODI-1217"]}', 2, 2, NULL, NULL, '\x78010dcc4d0ac2301006d0bda7f82ed06084206457db2e8a42d19e6068228d844ced4cfdb9bdbe03bca1ed2b7bb0478f318a242ea89b73d7e24e290bde4967ac51b7b560e21061cdaea14d62c0e9ebf1a017197966335e2fdd678a8bfe038fe156577beb9cf390428bccac5066700e3fb5272415');
INSERT INTO public.findings (repository, job_id, rule, severity, kind, number, attempt_id, at, found_at, key, family, facts, id, alert_id, mended_at, waived, message) VALUES ('prod', 5, 'failures', 'critical', 'session', 203, 5, 1772506980, 1772507100, 'error:1fcce3fc6133abe7', 'failed:session:203', '{"label": "Error occurred on", "predicate": "failed", "name": "MUTED", "job": "MUTED", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772506980.0, "ended_at": 1772506980.0, "duration": 0, "counts": [0, 0, 0, 0], "cause": "ORA-00060: deadlock detected", "codes": ["ORA-00060", "ODI-1217"]}', 3, 3, NULL, NULL, '\x7801f377f1d435343234b752084e2d2ececccf53f00d0d717551484bcccc295628cf2cc950284a2d292dca5348ce4f495530d4e3724e2c2d4e4d5170aab452c84a2c4bd42b2eccd10b0ef471ad484e2d28011a60a5e01fe4a86b6060606660a590929a9892939f9c0d6494a42697a4a60000e479248a');
INSERT INTO public.findings (repository, job_id, rule, severity, kind, number, attempt_id, at, found_at, key, family, facts, id, alert_id, mended_at, waived, message) VALUES ('prod', 7, 'failures', 'critical', 'session', 205, 7, 1772507100, 1772507220, 'error:a7f31e1b0e3f2b4c', 'failed:session:205', '{"label": "Error occurred on", "predicate": "failed", "name": "HEALED", "job": "HEALED", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772507100.0, "ended_at": 1772507100.0, "duration": 0, "counts": [0, 0, 0, 0], "cause": "ORA-12541: TNS:no listener", "codes": ["ORA-12541", "ODI-1217"]}', 4, 4, 1772507220, NULL, '\x78010dcc410ac2301005d0bda7f81730105184d9551b5028169b5e20b4234642a299b4eaeddb7780d7d6d7addee923c1b2884f11175335a6c6c3f920f8faf244e632e588218d0cad366737098f38fd092f373b259fa0ecbd31bf81df651d086d57ade961af09fdcd524c085e0a47ce0baa5023ae');
INSERT INTO public.findings (repository, job_id, rule, severity, kind, number, attempt_id, at, found_at, key, family, facts, id, alert_id, mended_at, waived, message) VALUES ('prod', 7, 'failures', 'info', 'session', 206, 8, 1772507220, 1772507340, 'recovery', NULL, '{"label": "Recovered:", "predicate": "has recovered", "name": "HEALED", "job": "HEALED", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772507220.0, "ended_at": 1772507220.0, "duration": 0, "counts": [10, 0, 0, 0]}', 5, 4, 1772507340, NULL, '\x');
INSERT INTO public.findings (repository, job_id, rule, severity, kind, number, attempt_id, at, found_at, key, family, facts, id, alert_id, mended_at, waived, message) VALUES ('prod', 8, 'empty', 'warning', 'session', 207, 9, 1772507340, 1772507460, 'no_rows:', 'attempt:9', '{"label": "No rows loaded by", "predicate": "loaded nothing", "name": "EMPTY", "job": "EMPTY", "reason": "It succeeded, but inserted and updated no rows.", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772507340.0, "ended_at": 1772507340.0, "duration": 0, "counts": [0, 0, 0, 0]}', 6, 5, NULL, NULL, '\x');
INSERT INTO public.findings (repository, job_id, rule, severity, kind, number, attempt_id, at, found_at, key, family, facts, id, alert_id, mended_at, waived, message) VALUES ('prod', 9, 'failures', 'critical', 'session', 208, 10, 1772507520, 1772507640, 'error:6f76be04f4f0bcf7', 'failed:session:208', '{"label": "Error occurred on", "predicate": "failed", "name": "HELD", "job": "HELD", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772507520.0, "ended_at": 1772507520.0, "duration": 0, "counts": [0, 0, 0, 0], "cause": "ORA-01017: invalid credentials", "codes": ["ORA-01017", "ODI-1217"]}', 7, 6, NULL, NULL, '\x780115cc410ac2301005d0bda7f8176868dc14b2535b502894da130cc9882321ad99b4eaedd503bc37b497caee6de330b1aacc09e7ae6f7123898a97943b32973527f83930acd99d68550e387e1c1eb491d16734d3d8776fcf4bf97987e17aa86a5bff4f491b4509f09903a72214f50b06eb2527');
INSERT INTO public.findings (repository, job_id, rule, severity, kind, number, attempt_id, at, found_at, key, family, facts, id, alert_id, mended_at, waived, message) VALUES ('prod', 12, 'failures', 'critical', 'session', 303, 13, 1772507760, 1772507880, 'error:c1ee09f89572ce20', 'failed:run:301:1', '{"label": "Error occurred on", "predicate": "failed", "name": "FACTS", "job": "FACTS", "repository": "prod", "context": "PROD", "agent": "AGENT", "plan": "NIGHTLY", "instance": 301, "plan_run": 1, "ancestors": [], "began_at": 1772507760.0, "ended_at": 1772507760.0, "duration": 0, "counts": [0, 0, 0, 0], "cause": "ORA-01400: cannot insert NULL", "codes": ["ORA-01400", "ODI-1217"]}', 8, 7, NULL, NULL, '\x78010dcc5b0ac2301005d07f577137d0908820e4af5605215834ba80908e9852269a497dec5ecf024ebf3d346669d6169e445266ecdbeee2710b6912bc53bda3509d0b23e68160d4a20bb3d080cdd7620cafa0e439297f72bb4fa447fd0716fdb96db459696d110373ae482c542a8e57e77e03c22475');
INSERT INTO public.findings (repository, job_id, rule, severity, kind, number, attempt_id, at, found_at, key, family, facts, id, alert_id, mended_at, waived, message) VALUES ('prod', 11, 'failures', 'critical', 'run', 301, 12, 1772507760, 1772507880, 'error:c1ee09f89572ce20', 'failed:run:301:1', '{"label": "Error occurred on", "predicate": "failed", "name": "NIGHTLY", "job": "NIGHTLY", "repository": "prod", "context": "PROD", "plan": "NIGHTLY", "instance": 301, "plan_run": 1, "began_at": 1772507640.0, "ended_at": 1772507760.0, "duration": 120.0, "cause": "ORA-01400: cannot insert NULL", "codes": ["ORA-01400", "ODI-1217"], "step": "FACTS", "cause_session": 303}', 9, 7, NULL, NULL, '\x78010dcc5b0ac2301005d07f577137d0908820e4af5605215834ba80908e9852269a497dec5ecf024ebf3d346669d6169e445266ecdbeee2710b6912bc53bda3509d0b23e68160d4a20bb3d080cdd7620cafa0e439297f72bb4fa447fd0716fdb96db459696d110373ae482c542a8e57e77e03c22475');
INSERT INTO public.findings (repository, job_id, rule, severity, kind, number, attempt_id, at, found_at, key, family, facts, id, alert_id, mended_at, waived, message) VALUES ('prod', 2, 'polling', 'critical', 'session', NULL, NULL, 1772513940, 1772514180, 'deadline:', NULL, '{"label": "Deadline missed by", "predicate": "missed its deadline", "name": "POLL", "job": "POLL", "reason": "It had no success for 2 h 4 min; one is due every 2 h.", "repository": "prod", "context": "PROD", "last_success_at": 1772506740.0}', 10, 8, NULL, NULL, '\x');
INSERT INTO public.findings (repository, job_id, rule, severity, kind, number, attempt_id, at, found_at, key, family, facts, id, alert_id, mended_at, waived, message) VALUES ('prod', 1, 'report-ready', 'critical', 'session', NULL, NULL, 1772514000, 1772514180, 'deadline:', NULL, '{"label": "Deadline missed by", "predicate": "missed its deadline", "name": "REPORT", "job": "REPORT", "reason": "It was due by Tue 2026-03-03 06:00 CET, and had no success in its window, from Mon 2026-03-02 12:00 CET.", "repository": "prod", "context": "PROD", "last_success_at": 1772420400.0}', 11, 9, NULL, NULL, '\x');
INSERT INTO public.findings (repository, job_id, rule, severity, kind, number, attempt_id, at, found_at, key, family, facts, id, alert_id, mended_at, waived, message) VALUES ('prod', 6, 'slow', 'warning', 'session', 204, 6, 1772514480, 1772514480, 'duration:7200.0 None', 'slow:session:204', '{"label": "Still running:", "predicate": "is still running", "name": "HUNG", "job": "HUNG", "reason": "It has been running for 2 h 5 min; the limit is 2 h.", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772506980.0}', 12, 10, NULL, NULL, '\x');
INSERT INTO public.findings (repository, job_id, rule, severity, kind, number, attempt_id, at, found_at, key, family, facts, id, alert_id, mended_at, waived, message) VALUES ('prod', 14, 'flaky', 'critical', 'session', 402, 15, 1772517660, 1772517780, 'error:d07b271e592299e1', 'failed:session:402', '{"label": "Error occurred on", "predicate": "failed", "name": "FLAKY", "job": "FLAKY", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772517660.0, "ended_at": 1772517660.0, "duration": 0, "counts": [0, 0, 0, 0], "cause": "ORA-03113: end-of-file on communication channel", "codes": ["ORA-03113", "ODI-1217"]}', 14, NULL, NULL, '1 in a row, and the rule waits for 2', '\x780115cc4b0ec2201405d0b9abb81b80881d9830abbfc4d8a4d18e1c1278a434f4a185fad9bd757e72dac359a88dda6a749473488c53535feef026c48c77283d262af3c4b0c911945cedcd9cc961f7d518cccbc8fc8cb2bb36c78fa54759028df6568b75a554a541ec44f2c28748586e9bc671e660cd1fc2f68699e20fd3df2b7d');
INSERT INTO public.findings (repository, job_id, rule, severity, kind, number, attempt_id, at, found_at, key, family, facts, id, alert_id, mended_at, waived, message) VALUES ('', 0, 'summary', 'info', 'watcher', NULL, NULL, 1772517660, 1772517660, '', NULL, '{"label": "Summary:", "predicate": "", "name": "6 failed, 9 open", "job": "6 failed, 9 open", "summary": {"repositories": [{"name": "prod", "readable": true, "succeeded": 5, "failed": 6, "unfinished": 1, "rows": 40}], "alerts": [{"id": 10, "state": "open", "headline": "HUNG is still running in prod (context PROD)", "time": "2026-03-03 06:08:00 CET", "number": 204, "findings": 1}, {"id": 9, "state": "open", "headline": "REPORT missed its deadline in prod (context PROD)", "time": "2026-03-03 06:00:00 CET", "number": null, "findings": 1}, {"id": 8, "state": "open", "headline": "POLL missed its deadline in prod (context PROD)", "time": "2026-03-03 05:59:00 CET", "number": null, "findings": 1}, {"id": 7, "state": "open", "headline": "FACTS failed in prod (context PROD)", "time": "2026-03-03 04:16:00 CET", "number": 303, "findings": 2}, {"id": 6, "state": "open", "headline": "HELD failed in prod (context PROD)", "time": "2026-03-03 04:12:00 CET", "number": 208, "findings": 1}, {"id": 5, "state": "open", "headline": "EMPTY loaded nothing in prod (context PROD)", "time": "2026-03-03 04:09:00 CET", "number": 207, "findings": 1}, {"id": 3, "state": "open", "headline": "MUTED failed in prod (context PROD)", "time": "2026-03-03 04:03:00 CET", "number": 203, "findings": 1}, {"id": 2, "state": "acknowledged", "headline": "ACKED failed in prod (context PROD)", "time": "2026-03-03 04:01:00 CET", "number": 202, "findings": 1}, {"id": 1, "state": "open", "headline": "OPEN failed in prod (context PROD)", "time": "2026-03-03 04:01:00 CET", "number": 201, "findings": 1}, {"id": 4, "state": "closed", "headline": "HEALED failed in prod (context PROD)", "time": "2026-03-03 04:05:00 CET", "number": 205, "findings": 1}], "unlisted": 0, "open": 9, "since": "2026-03-02 04:00:00 CET"}}', 13, 11, NULL, NULL, '\x');
INSERT INTO public.findings (repository, job_id, rule, severity, kind, number, attempt_id, at, found_at, key, family, facts, id, alert_id, mended_at, waived, message) VALUES ('prod', 16, 'failures', 'critical', 'session', 405, 18, 1772517900, 1772517960, 'error:62018696cc602f47', 'failed:session:405', '{"label": "Error occurred on", "predicate": "failed", "name": "UNSENT", "job": "UNSENT", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772517900.0, "ended_at": 1772517900.0, "duration": 0, "counts": [0, 0, 0, 0], "cause": "ORA-01653: unable to extend table", "codes": ["ORA-01653", "ODI-1217"]}', 17, 13, NULL, NULL, '\x780115cc4d0ec2201006d0bda7f82e50221a3561e74f1726a68da207c0328d1802da19b4de5e5dbecd6b77fb4acff4cac01273c80997c6d6cd19bd0b91f10e72c3405286842e7b825693ad2b4c1e9b8fc1ddbd9ce26754f678a8c78e1ef21b0cdad3ba9aeae5626e5092bb468264d028943ce4ef2fc99826a2');
INSERT INTO public.findings (repository, job_id, rule, severity, kind, number, attempt_id, at, found_at, key, family, facts, id, alert_id, mended_at, waived, message) VALUES ('prod', 15, 'failures', 'critical', 'session', 403, 16, 1772517660, 1772517780, 'error:a5fc2b247e1e788f', 'failed:session:403', '{"label": "Error occurred on", "predicate": "failed", "name": "BLINK", "job": "BLINK", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772517660.0, "ended_at": 1772517660.0, "duration": 0, "counts": [0, 0, 0, 0], "cause": "ORA-00054: resource busy", "codes": ["ORA-00054", "ODI-1217"]}', 15, 12, 1772517780, NULL, '\x7801f377f1d435343234b752084e2d2ececccf5370f2f1f4f356484bcccc295628cf2cc950284a2d292dca5348ce4f495530d4e3724e2c2d4e4d5170aab452c84a2c4bd42b2eccd10b0ef471ad484e2d28011a60a5e01fe4a86b6060606a6205d45b9c5f5a949caa90545a5c090051f52330');
INSERT INTO public.findings (repository, job_id, rule, severity, kind, number, attempt_id, at, found_at, key, family, facts, id, alert_id, mended_at, waived, message) VALUES ('prod', 15, 'failures', 'info', 'session', 404, 17, 1772517780, 1772517900, 'recovery', NULL, '{"label": "Recovered:", "predicate": "has recovered", "name": "BLINK", "job": "BLINK", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772517780.0, "ended_at": 1772517780.0, "duration": 0, "counts": [10, 0, 0, 0]}', 16, 12, 1772517900, NULL, '\x');
INSERT INTO public.jobs (id, repository, kind, name, context, entity, placeholder, last_at, last_number, last_status, last_duration, last_rows, last_success_at, done, warning, failed, inserts, updates, deletes, errors) VALUES (1, 'prod', 'session', 'REPORT', 'PROD', '', false, 1772420400, 101, 'D', 0, 10, 1772420400, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.jobs (id, repository, kind, name, context, entity, placeholder, last_at, last_number, last_status, last_duration, last_rows, last_success_at, done, warning, failed, inserts, updates, deletes, errors) VALUES (2, 'prod', 'session', 'POLL', 'PROD', '', false, 1772506740, 102, 'D', 0, 10, 1772506740, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.jobs (id, repository, kind, name, context, entity, placeholder, last_at, last_number, last_status, last_duration, last_rows, last_success_at, done, warning, failed, inserts, updates, deletes, errors) VALUES (3, 'prod', 'session', 'OPEN', 'PROD', '', false, 1772506860, 201, 'E', 0, 0, NULL, 0, 0, 1, 0, 0, 0, 0);
INSERT INTO public.jobs (id, repository, kind, name, context, entity, placeholder, last_at, last_number, last_status, last_duration, last_rows, last_success_at, done, warning, failed, inserts, updates, deletes, errors) VALUES (4, 'prod', 'session', 'ACKED', 'PROD', '', false, 1772506860, 202, 'E', 0, 0, NULL, 0, 0, 1, 0, 0, 0, 0);
INSERT INTO public.jobs (id, repository, kind, name, context, entity, placeholder, last_at, last_number, last_status, last_duration, last_rows, last_success_at, done, warning, failed, inserts, updates, deletes, errors) VALUES (5, 'prod', 'session', 'MUTED', 'PROD', '', false, 1772506980, 203, 'E', 0, 0, NULL, 0, 0, 1, 0, 0, 0, 0);
INSERT INTO public.jobs (id, repository, kind, name, context, entity, placeholder, last_at, last_number, last_status, last_duration, last_rows, last_success_at, done, warning, failed, inserts, updates, deletes, errors) VALUES (6, 'prod', 'session', 'HUNG', 'PROD', '', false, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.jobs (id, repository, kind, name, context, entity, placeholder, last_at, last_number, last_status, last_duration, last_rows, last_success_at, done, warning, failed, inserts, updates, deletes, errors) VALUES (7, 'prod', 'session', 'HEALED', 'PROD', '', false, 1772507220, 206, 'D', 0, 10, 1772507220, 1, 0, 1, 10, 0, 0, 0);
INSERT INTO public.jobs (id, repository, kind, name, context, entity, placeholder, last_at, last_number, last_status, last_duration, last_rows, last_success_at, done, warning, failed, inserts, updates, deletes, errors) VALUES (8, 'prod', 'session', 'EMPTY', 'PROD', '', false, 1772507340, 207, 'D', 0, 0, 1772507340, 1, 0, 0, 0, 0, 0, 0);
INSERT INTO public.jobs (id, repository, kind, name, context, entity, placeholder, last_at, last_number, last_status, last_duration, last_rows, last_success_at, done, warning, failed, inserts, updates, deletes, errors) VALUES (9, 'prod', 'session', 'HELD', 'PROD', '', false, 1772507520, 208, 'E', 0, 0, NULL, 0, 0, 1, 0, 0, 0, 0);
INSERT INTO public.jobs (id, repository, kind, name, context, entity, placeholder, last_at, last_number, last_status, last_duration, last_rows, last_success_at, done, warning, failed, inserts, updates, deletes, errors) VALUES (10, 'prod', 'session', 'STAGE', 'PROD', '', false, 1772507640, 302, 'D', 0, 10, 1772507640, 1, 0, 0, 10, 0, 0, 0);
INSERT INTO public.jobs (id, repository, kind, name, context, entity, placeholder, last_at, last_number, last_status, last_duration, last_rows, last_success_at, done, warning, failed, inserts, updates, deletes, errors) VALUES (12, 'prod', 'session', 'FACTS', 'PROD', '', false, 1772507760, 303, 'E', 0, 0, NULL, 0, 0, 1, 0, 0, 0, 0);
INSERT INTO public.jobs (id, repository, kind, name, context, entity, placeholder, last_at, last_number, last_status, last_duration, last_rows, last_success_at, done, warning, failed, inserts, updates, deletes, errors) VALUES (11, 'prod', 'run', 'NIGHTLY', 'PROD', '', false, 1772507760, 301, 'E', 120, 0, NULL, 0, 0, 1, 0, 0, 0, 0);
INSERT INTO public.jobs (id, repository, kind, name, context, entity, placeholder, last_at, last_number, last_status, last_duration, last_rows, last_success_at, done, warning, failed, inserts, updates, deletes, errors) VALUES (13, 'prod', 'session', 'RUNNING', 'PROD', '', false, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, 0, 0, 0, 0, 0);
INSERT INTO public.jobs (id, repository, kind, name, context, entity, placeholder, last_at, last_number, last_status, last_duration, last_rows, last_success_at, done, warning, failed, inserts, updates, deletes, errors) VALUES (14, 'prod', 'session', 'FLAKY', 'PROD', '', false, 1772517660, 402, 'E', 0, 0, NULL, 0, 0, 1, 0, 0, 0, 0);
INSERT INTO public.jobs (id, repository, kind, name, context, entity, placeholder, last_at, last_number, last_status, last_duration, last_rows, last_success_at, done, warning, failed, inserts, updates, deletes, errors) VALUES (15, 'prod', 'session', 'BLINK', 'PROD', '', false, 1772517780, 404, 'D', 0, 10, 1772517780, 1, 0, 1, 10, 0, 0, 0);
INSERT INTO public.jobs (id, repository, kind, name, context, entity, placeholder, last_at, last_number, last_status, last_duration, last_rows, last_success_at, done, warning, failed, inserts, updates, deletes, errors) VALUES (16, 'prod', 'session', 'UNSENT', 'PROD', '', false, 1772517900, 405, 'E', 0, 0, NULL, 0, 0, 1, 0, 0, 0, 0);
INSERT INTO public.lease (id, holder, expires_at) VALUES (1, 'a210c9f4e4e24df4abfbc7d16a04876d', 1799038337.9983);
INSERT INTO public.mails (id, receiver, message_id, subject, destination, made_at, is_trouble, content, minimal) VALUES (1, 'admins', '<045ae80976694dda8210ee3759a13758@example.com>', '[prod] Error occurred on session : OPEN(201)', '2dab40d64f1425c9', 1772506980, false, NULL, NULL);
INSERT INTO public.mails (id, receiver, message_id, subject, destination, made_at, is_trouble, content, minimal) VALUES (2, 'admins', '<335f1f3cce1849a19a364a1a8646073a@example.com>', '[prod] Error occurred on session : ACKED(202)', '2dab40d64f1425c9', 1772506980, false, NULL, NULL);
INSERT INTO public.mails (id, receiver, message_id, subject, destination, made_at, is_trouble, content, minimal) VALUES (3, 'admins', '<0b8a8d2dc3ba4e72a073f2f77c71b412@example.com>', '[prod] Error occurred on session : MUTED(203)', '2dab40d64f1425c9', 1772507100, false, NULL, NULL);
INSERT INTO public.mails (id, receiver, message_id, subject, destination, made_at, is_trouble, content, minimal) VALUES (4, 'admins', '<c5e5ff697e0f4e3595b79bad6f22797a@example.com>', '[prod] Error occurred on session : HEALED(205)', '2dab40d64f1425c9', 1772507220, false, NULL, NULL);
INSERT INTO public.mails (id, receiver, message_id, subject, destination, made_at, is_trouble, content, minimal) VALUES (5, 'admins', '<2b86cb866147450293e18c7683b4f2c8@example.com>', '[prod] Recovered: HEALED(206)', '2dab40d64f1425c9', 1772507340, false, NULL, NULL);
INSERT INTO public.mails (id, receiver, message_id, subject, destination, made_at, is_trouble, content, minimal) VALUES (6, 'admins', '<86dca203db1b431baf2d142718161f98@example.com>', '[prod] No rows loaded by session : EMPTY(207)', '2dab40d64f1425c9', 1772507460, false, NULL, NULL);
INSERT INTO public.mails (id, receiver, message_id, subject, destination, made_at, is_trouble, content, minimal) VALUES (7, 'admins', '<f346182c439049fea2f3c9f4958f1810@example.com>', '[prod] Error occurred on session : FACTS(303)', '2dab40d64f1425c9', 1772507880, false, NULL, NULL);
INSERT INTO public.mails (id, receiver, message_id, subject, destination, made_at, is_trouble, content, minimal) VALUES (8, 'admins', '<b40a50478ae74954ae04e2d42c009c22@example.com>', '[prod] Deadline missed by session : POLL', '2dab40d64f1425c9', 1772514180, false, NULL, NULL);
INSERT INTO public.mails (id, receiver, message_id, subject, destination, made_at, is_trouble, content, minimal) VALUES (9, 'admins', '<bcfc6ffaaf804e2790bd37a550f0351a@example.com>', '[prod] Deadline missed by session : REPORT', '2dab40d64f1425c9', 1772514180, false, NULL, NULL);
INSERT INTO public.mails (id, receiver, message_id, subject, destination, made_at, is_trouble, content, minimal) VALUES (10, 'admins', '<b8c7e8c9ca7347ae9d99704273947424@example.com>', '[prod] Still running: HUNG(204)', '2dab40d64f1425c9', 1772514480, false, NULL, NULL);
INSERT INTO public.mails (id, receiver, message_id, subject, destination, made_at, is_trouble, content, minimal) VALUES (11, 'admins', '<bec0cc5a6d2440638a92698800fb745b@example.com>', '[loadwatch] Summary: 6 failed, 9 open', '2dab40d64f1425c9', 1772517660, true, NULL, NULL);
INSERT INTO public.mails (id, receiver, message_id, subject, destination, made_at, is_trouble, content, minimal) VALUES (12, 'admins', '<e25ae92c782940b187851a4d160b0fe0@example.com>', '[prod] Error occurred on session : BLINK(403)', '2dab40d64f1425c9', 1772517780, false, NULL, NULL);
INSERT INTO public.mails (id, receiver, message_id, subject, destination, made_at, is_trouble, content, minimal) VALUES (13, 'admins', '<7a54fcbf711d4d179ea2077dc220c1d3@example.com>', '[prod] Recovered: BLINK(404)', '2dab40d64f1425c9', 1772517900, false, NULL, NULL);
INSERT INTO public.marks (repository, name, value) VALUES ('prod', 'started', '1772506800');
INSERT INTO public.marks (repository, name, value) VALUES ('', 'summary', '{"after": 1772517660.0, "covers": 1772517660.0}');
INSERT INTO public.marks (repository, name, value) VALUES ('prod', 'judged', '{"flaky": [1772506800, 1772517900.0], "failures": [1772506800, 1772517900.0], "slow": [1772506800, 1772517900.0], "report-ready": [1772506800, 1772517900.0], "polling": [1772506800, 1772517900.0]}');
INSERT INTO public.marks (repository, name, value) VALUES ('', 'pace:admins', '{"singles": [1772517900.0], "gap": 0, "digest_at": 0, "stuck": []}');
INSERT INTO public.marks (repository, name, value) VALUES ('', 'pruned', '1772514480.0');
INSERT INTO public.marks (repository, name, value) VALUES ('prod', 'session', '{"highest": 405, "swept_at": 1772517960.0}');
INSERT INTO public.marks (repository, name, value) VALUES ('prod', 'run', '{"highest": 301, "swept_at": 1772517960.0}');
INSERT INTO public.notices (alert_id, finding_id, receiver, role, derived, id, due_at, held_for, waived, mail_id, passed_to_fallback) VALUES (1, 1, 'admins', 'news', false, 1, 0, NULL, NULL, 1, false);
INSERT INTO public.notices (alert_id, finding_id, receiver, role, derived, id, due_at, held_for, waived, mail_id, passed_to_fallback) VALUES (2, 2, 'admins', 'news', false, 2, 0, NULL, NULL, 2, false);
INSERT INTO public.notices (alert_id, finding_id, receiver, role, derived, id, due_at, held_for, waived, mail_id, passed_to_fallback) VALUES (3, 3, 'admins', 'news', false, 3, 0, NULL, NULL, 3, false);
INSERT INTO public.notices (alert_id, finding_id, receiver, role, derived, id, due_at, held_for, waived, mail_id, passed_to_fallback) VALUES (4, 4, 'admins', 'news', false, 4, 0, NULL, NULL, 4, false);
INSERT INTO public.notices (alert_id, finding_id, receiver, role, derived, id, due_at, held_for, waived, mail_id, passed_to_fallback) VALUES (4, 5, 'admins', 'recovery', false, 5, 0, NULL, NULL, 5, false);
INSERT INTO public.notices (alert_id, finding_id, receiver, role, derived, id, due_at, held_for, waived, mail_id, passed_to_fallback) VALUES (5, 6, 'admins', 'news', false, 6, 0, NULL, NULL, 6, false);
INSERT INTO public.notices (alert_id, finding_id, receiver, role, derived, id, due_at, held_for, waived, mail_id, passed_to_fallback) VALUES (6, 7, 'admins', 'news', false, 7, 1772529060, 'silence 2', NULL, NULL, false);
INSERT INTO public.notices (alert_id, finding_id, receiver, role, derived, id, due_at, held_for, waived, mail_id, passed_to_fallback) VALUES (7, 8, 'admins', 'news', false, 8, 0, NULL, NULL, 7, false);
INSERT INTO public.notices (alert_id, finding_id, receiver, role, derived, id, due_at, held_for, waived, mail_id, passed_to_fallback) VALUES (7, 9, 'admins', 'consequence', true, 9, NULL, NULL, NULL, 7, false);
INSERT INTO public.notices (alert_id, finding_id, receiver, role, derived, id, due_at, held_for, waived, mail_id, passed_to_fallback) VALUES (8, 10, 'admins', 'news', false, 10, 0, NULL, NULL, 8, false);
INSERT INTO public.notices (alert_id, finding_id, receiver, role, derived, id, due_at, held_for, waived, mail_id, passed_to_fallback) VALUES (9, 11, 'admins', 'news', false, 11, 0, NULL, NULL, 9, false);
INSERT INTO public.notices (alert_id, finding_id, receiver, role, derived, id, due_at, held_for, waived, mail_id, passed_to_fallback) VALUES (10, 12, 'admins', 'news', false, 12, 0, NULL, NULL, 10, false);
INSERT INTO public.notices (alert_id, finding_id, receiver, role, derived, id, due_at, held_for, waived, mail_id, passed_to_fallback) VALUES (11, 13, 'admins', 'news', false, 13, 0, NULL, NULL, 11, false);
INSERT INTO public.notices (alert_id, finding_id, receiver, role, derived, id, due_at, held_for, waived, mail_id, passed_to_fallback) VALUES (12, 15, 'admins', 'news', false, 14, 0, NULL, NULL, 12, false);
INSERT INTO public.notices (alert_id, finding_id, receiver, role, derived, id, due_at, held_for, waived, mail_id, passed_to_fallback) VALUES (12, 16, 'admins', 'recovery', false, 15, 0, NULL, NULL, 13, false);
INSERT INTO public.notices (alert_id, finding_id, receiver, role, derived, id, due_at, held_for, waived, mail_id, passed_to_fallback) VALUES (13, 17, 'admins', 'news', false, 16, 0, NULL, NULL, NULL, false);
INSERT INTO public.silences (id, starts_at, ends_at, match, rule, alert_id, comment) VALUES (1, 1772507460, 1772550660, '{}', NULL, 3, '');
INSERT INTO public.silences (id, starts_at, ends_at, match, rule, alert_id, comment) VALUES (2, 1772507460, 1772529060, '{"name": ["HELD"]}', NULL, NULL, 'source is down');
INSERT INTO public.state_version (version_num) VALUES ('0001');
INSERT INTO public.threads (alert_id, receiver, message_id, mailed_at, said_recovered, recoveries) VALUES (1, 'admins', '<045ae80976694dda8210ee3759a13758@example.com>', 1772506980, false, 0);
INSERT INTO public.threads (alert_id, receiver, message_id, mailed_at, said_recovered, recoveries) VALUES (2, 'admins', '<335f1f3cce1849a19a364a1a8646073a@example.com>', 1772506980, false, 0);
INSERT INTO public.threads (alert_id, receiver, message_id, mailed_at, said_recovered, recoveries) VALUES (3, 'admins', '<0b8a8d2dc3ba4e72a073f2f77c71b412@example.com>', 1772507100, false, 0);
INSERT INTO public.threads (alert_id, receiver, message_id, mailed_at, said_recovered, recoveries) VALUES (4, 'admins', '<c5e5ff697e0f4e3595b79bad6f22797a@example.com>', 1772507340, true, 1);
INSERT INTO public.threads (alert_id, receiver, message_id, mailed_at, said_recovered, recoveries) VALUES (5, 'admins', '<86dca203db1b431baf2d142718161f98@example.com>', 1772507460, false, 0);
INSERT INTO public.threads (alert_id, receiver, message_id, mailed_at, said_recovered, recoveries) VALUES (7, 'admins', '<f346182c439049fea2f3c9f4958f1810@example.com>', 1772507880, false, 0);
INSERT INTO public.threads (alert_id, receiver, message_id, mailed_at, said_recovered, recoveries) VALUES (8, 'admins', '<b40a50478ae74954ae04e2d42c009c22@example.com>', 1772514180, false, 0);
INSERT INTO public.threads (alert_id, receiver, message_id, mailed_at, said_recovered, recoveries) VALUES (9, 'admins', '<bcfc6ffaaf804e2790bd37a550f0351a@example.com>', 1772514180, false, 0);
INSERT INTO public.threads (alert_id, receiver, message_id, mailed_at, said_recovered, recoveries) VALUES (10, 'admins', '<b8c7e8c9ca7347ae9d99704273947424@example.com>', 1772514480, false, 0);
INSERT INTO public.threads (alert_id, receiver, message_id, mailed_at, said_recovered, recoveries) VALUES (11, 'admins', '<bec0cc5a6d2440638a92698800fb745b@example.com>', 1772517660, false, 0);
INSERT INTO public.threads (alert_id, receiver, message_id, mailed_at, said_recovered, recoveries) VALUES (12, 'admins', '<e25ae92c782940b187851a4d160b0fe0@example.com>', 1772517900, true, 1);
ALTER TABLE ONLY public.alerts
    ADD CONSTRAINT alerts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.concerns
    ADD CONSTRAINT concerns_pkey PRIMARY KEY (job_id, rule);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (mail_id, recipient);
ALTER TABLE ONLY public.findings
    ADD CONSTRAINT findings_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.lease
    ADD CONSTRAINT lease_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.mails
    ADD CONSTRAINT mails_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.marks
    ADD CONSTRAINT marks_pkey PRIMARY KEY (repository, name);
ALTER TABLE ONLY public.notices
    ADD CONSTRAINT notices_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.silences
    ADD CONSTRAINT silences_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.state_version
    ADD CONSTRAINT state_version_pkc PRIMARY KEY (version_num);
ALTER TABLE ONLY public.threads
    ADD CONSTRAINT threads_pkey PRIMARY KEY (alert_id, receiver);
CREATE INDEX alerts_by_closing ON public.alerts USING btree (closed_at);
CREATE INDEX attempts_by_job ON public.attempts USING btree (job_id, at);
CREATE INDEX attempts_by_number ON public.attempts USING btree (number);
CREATE INDEX attempts_by_time ON public.attempts USING btree (at);
CREATE INDEX attempts_unfinished ON public.attempts USING btree (repository, kind, status, at) WHERE (is_current AND (status <> ALL (ARRAY['D'::text, 'M'::text, 'E'::text])));
CREATE INDEX attempts_unresolved ON public.attempts USING btree (repository, kind) WHERE (is_current AND (status <> ALL (ARRAY['D'::text, 'M'::text])));
CREATE INDEX deliveries_pending ON public.deliveries USING btree (next_at) WHERE (state = 'pending'::text);
CREATE INDEX findings_by_alert ON public.findings USING btree (alert_id);
CREATE INDEX findings_by_attempt ON public.findings USING btree (attempt_id);
CREATE INDEX findings_by_family ON public.findings USING btree (family);
CREATE INDEX findings_by_time ON public.findings USING btree (found_at);
CREATE INDEX findings_unmended ON public.findings USING btree (job_id, rule) WHERE (mended_at IS NULL);
CREATE INDEX jobs_by_repository ON public.jobs USING btree (repository);
CREATE INDEX mails_by_time ON public.mails USING btree (made_at);
CREATE INDEX notices_by_alert ON public.notices USING btree (alert_id, receiver) WHERE ((mail_id IS NULL) AND (waived IS NULL));
CREATE INDEX notices_by_finding ON public.notices USING btree (finding_id);
CREATE INDEX notices_by_mail ON public.notices USING btree (mail_id) WHERE (mail_id IS NOT NULL);
CREATE INDEX notices_due ON public.notices USING btree (receiver, due_at) WHERE ((mail_id IS NULL) AND (waived IS NULL));

-- Written by the first release of Loadwatch, at 07:06 on 2026-03-03 in Berlin. Never edit it.
BEGIN TRANSACTION;
CREATE TABLE alerts (
	id INTEGER NOT NULL, 
	repository TEXT NOT NULL, 
	lead_id BIGINT NOT NULL, 
	opened_at DOUBLE NOT NULL, 
	closed_at DOUBLE, 
	acknowledged_at DOUBLE, 
	acknowledged_by TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "alerts" VALUES(1,'prod',1,1772506980.0,NULL,NULL,NULL);
INSERT INTO "alerts" VALUES(2,'prod',2,1772506980.0,NULL,1772507460.0,'ann');
INSERT INTO "alerts" VALUES(3,'prod',3,1772507100.0,NULL,NULL,NULL);
INSERT INTO "alerts" VALUES(4,'prod',4,1772507220.0,1772507340.0,NULL,NULL);
INSERT INTO "alerts" VALUES(5,'prod',6,1772507460.0,NULL,NULL,NULL);
INSERT INTO "alerts" VALUES(6,'prod',7,1772507640.0,NULL,NULL,NULL);
INSERT INTO "alerts" VALUES(7,'prod',8,1772507880.0,NULL,NULL,NULL);
INSERT INTO "alerts" VALUES(8,'prod',10,1772514180.0,NULL,NULL,NULL);
INSERT INTO "alerts" VALUES(9,'prod',11,1772514180.0,NULL,NULL,NULL);
INSERT INTO "alerts" VALUES(10,'prod',12,1772514480.0,NULL,NULL,NULL);
INSERT INTO "alerts" VALUES(11,'',13,1772517660.0,1772517660.0,NULL,NULL);
INSERT INTO "alerts" VALUES(12,'prod',15,1772517780.0,1772517900.0,NULL,NULL);
INSERT INTO "alerts" VALUES(13,'prod',17,1772517960.0,NULL,NULL,NULL);
CREATE TABLE attempts (
	kind TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	run BIGINT NOT NULL, 
	status TEXT NOT NULL, 
	global_id TEXT, 
	created TEXT, 
	name TEXT NOT NULL, 
	restarts BIGINT, 
	end_stamp TEXT, 
	job_name TEXT NOT NULL, 
	context TEXT NOT NULL, 
	entity TEXT NOT NULL, 
	process TEXT, 
	agent TEXT, 
	keywords TEXT, 
	began_at DOUBLE, 
	ended_at DOUBLE, 
	duration DOUBLE, 
	inserts BIGINT NOT NULL, 
	updates BIGINT NOT NULL, 
	deletes BIGINT NOT NULL, 
	errors BIGINT NOT NULL, 
	parent BIGINT, 
	worker TEXT, 
	at DOUBLE NOT NULL, 
	id INTEGER NOT NULL, 
	job_id BIGINT NOT NULL, 
	"plan" TEXT, 
	instance BIGINT, 
	plan_run BIGINT, 
	is_current BOOLEAN NOT NULL, 
	silent BOOLEAN NOT NULL, 
	flagged TEXT NOT NULL, 
	repository TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "attempts" VALUES('session',101,0,'D','cd613e30-d8f1-6adf-91b7-584a2265b1f5','2026-03-02 04:00:00.000000','REPORT',1,'2026-03-02 04:00:00.000000','REPORT','PROD','',NULL,'AGENT',NULL,1772420400.0,1772420400.0,0.0,10,0,0,0,NULL,NULL,1772420400.0,1,1,NULL,NULL,NULL,1,1,'','prod');
INSERT INTO "attempts" VALUES('session',102,0,'D','1e2feb89-414c-343c-1027-c4d1c386bbc4','2026-03-03 03:59:00.000000','POLL',1,'2026-03-03 03:59:00.000000','POLL','PROD','',NULL,'AGENT',NULL,1772506740.0,1772506740.0,0.0,10,0,0,0,NULL,NULL,1772506740.0,2,2,NULL,NULL,NULL,1,1,'','prod');
INSERT INTO "attempts" VALUES('session',201,0,'E','78e51061-7311-d8a3-c2ce-6f447ed4d57b','2026-03-03 04:01:00.000000','OPEN',1,'2026-03-03 04:01:00.000000','OPEN','PROD','',NULL,'AGENT',NULL,1772506860.0,1772506860.0,0.0,0,0,0,0,NULL,NULL,1772506860.0,3,3,NULL,NULL,NULL,1,0,'','prod');
INSERT INTO "attempts" VALUES('session',202,0,'E','35bf992d-c9e9-c616-612e-7696a6cecc1b','2026-03-03 04:01:00.000000','ACKED',1,'2026-03-03 04:01:00.000000','ACKED','PROD','',NULL,'AGENT',NULL,1772506860.0,1772506860.0,0.0,0,0,0,0,NULL,NULL,1772506860.0,4,4,NULL,NULL,NULL,1,0,'','prod');
INSERT INTO "attempts" VALUES('session',203,0,'E','e4b06ce6-0741-c7a8-7ce4-2c8218072e8c','2026-03-03 04:03:00.000000','MUTED',1,'2026-03-03 04:03:00.000000','MUTED','PROD','',NULL,'AGENT',NULL,1772506980.0,1772506980.0,0.0,0,0,0,0,NULL,NULL,1772506980.0,5,5,NULL,NULL,NULL,1,0,'','prod');
INSERT INTO "attempts" VALUES('session',204,0,'R','9b810e76-6ec9-d286-63ca-828dd5f4b3b2','2026-03-03 04:03:00.000000','HUNG',1,NULL,'HUNG','PROD','',NULL,'AGENT',NULL,1772506980.0,NULL,NULL,0,0,0,0,NULL,NULL,1772506980.0,6,6,NULL,NULL,NULL,1,0,'slow','prod');
INSERT INTO "attempts" VALUES('session',205,0,'E','b2221a58-008a-05a6-c464-7159c324c985','2026-03-03 04:05:00.000000','HEALED',1,'2026-03-03 04:05:00.000000','HEALED','PROD','',NULL,'AGENT',NULL,1772507100.0,1772507100.0,0.0,0,0,0,0,NULL,NULL,1772507100.0,7,7,NULL,NULL,NULL,1,0,'','prod');
INSERT INTO "attempts" VALUES('session',206,0,'D','cd447e35-b8b6-d8fe-442e-3d437204e52d','2026-03-03 04:07:00.000000','HEALED',1,'2026-03-03 04:07:00.000000','HEALED','PROD','',NULL,'AGENT',NULL,1772507220.0,1772507220.0,0.0,10,0,0,0,NULL,NULL,1772507220.0,8,7,NULL,NULL,NULL,1,0,'','prod');
INSERT INTO "attempts" VALUES('session',207,0,'D','1a2b8f1f-f1fd-42a2-9755-d4c13a902931','2026-03-03 04:09:00.000000','EMPTY',1,'2026-03-03 04:09:00.000000','EMPTY','PROD','',NULL,'AGENT',NULL,1772507340.0,1772507340.0,0.0,0,0,0,0,NULL,NULL,1772507340.0,9,8,NULL,NULL,NULL,1,0,'','prod');
INSERT INTO "attempts" VALUES('session',208,0,'E','05b6e6e3-07d4-bedc-5143-1193e6c3f339','2026-03-03 04:12:00.000000','HELD',1,'2026-03-03 04:12:00.000000','HELD','PROD','',NULL,'AGENT',NULL,1772507520.0,1772507520.0,0.0,0,0,0,0,NULL,NULL,1772507520.0,10,9,NULL,NULL,NULL,1,0,'','prod');
INSERT INTO "attempts" VALUES('session',302,0,'D','afbd67f9-6196-99cf-e198-8ad9f06c144a','2026-03-03 04:14:00.000000','STAGE',1,'2026-03-03 04:14:00.000000','STAGE','PROD','',NULL,'AGENT',NULL,1772507640.0,1772507640.0,0.0,10,0,0,0,NULL,NULL,1772507640.0,11,10,'NIGHTLY',301,1,1,0,'','prod');
INSERT INTO "attempts" VALUES('run',301,1,'E','025b413f-8a9a-021e-a648-a7dd06839eb9','2026-03-03 04:14:00.000000','NIGHTLY',NULL,'2026-03-03 04:16:00.000000','NIGHTLY','PROD','',NULL,NULL,NULL,1772507640.0,1772507760.0,120.0,0,0,0,0,NULL,NULL,1772507760.0,12,11,'NIGHTLY',301,1,1,0,'','prod');
INSERT INTO "attempts" VALUES('session',303,0,'E','b9d179e0-6c0f-d4f5-f813-0c4237730edf','2026-03-03 04:16:00.000000','FACTS',1,'2026-03-03 04:16:00.000000','FACTS','PROD','',NULL,'AGENT',NULL,1772507760.0,1772507760.0,0.0,0,0,0,0,NULL,NULL,1772507760.0,13,12,'NIGHTLY',301,1,1,0,'','prod');
INSERT INTO "attempts" VALUES('session',401,0,'R','c381e88f-38c0-c8fd-8712-b8bc076f3787','2026-03-03 07:01:00.000000','RUNNING',1,NULL,'RUNNING','PROD','',NULL,'AGENT',NULL,1772517660.0,NULL,NULL,0,0,0,0,NULL,NULL,1772517660.0,14,13,NULL,NULL,NULL,1,0,'','prod');
INSERT INTO "attempts" VALUES('session',402,0,'E','8d88348a-7eed-8d14-f06d-3fef701966a0','2026-03-03 07:01:00.000000','FLAKY',1,'2026-03-03 07:01:00.000000','FLAKY','PROD','',NULL,'AGENT',NULL,1772517660.0,1772517660.0,0.0,0,0,0,0,NULL,NULL,1772517660.0,15,14,NULL,NULL,NULL,1,0,'','prod');
INSERT INTO "attempts" VALUES('session',403,0,'E','ad45f23d-3b1a-11df-587f-d2803bab6c39','2026-03-03 07:01:00.000000','BLINK',1,'2026-03-03 07:01:00.000000','BLINK','PROD','',NULL,'AGENT',NULL,1772517660.0,1772517660.0,0.0,0,0,0,0,NULL,NULL,1772517660.0,16,15,NULL,NULL,NULL,1,0,'','prod');
INSERT INTO "attempts" VALUES('session',404,0,'D','f3c64af7-75a8-9294-c2cd-789a380208a9','2026-03-03 07:03:00.000000','BLINK',1,'2026-03-03 07:03:00.000000','BLINK','PROD','',NULL,'AGENT',NULL,1772517780.0,1772517780.0,0.0,10,0,0,0,NULL,NULL,1772517780.0,17,15,NULL,NULL,NULL,1,0,'','prod');
INSERT INTO "attempts" VALUES('session',405,0,'E','6a8ac4ba-0580-5975-ed2f-89d94a2f20aa','2026-03-03 07:05:00.000000','UNSENT',1,'2026-03-03 07:05:00.000000','UNSENT','PROD','',NULL,'AGENT',NULL,1772517900.0,1772517900.0,0.0,0,0,0,0,NULL,NULL,1772517900.0,18,16,NULL,NULL,NULL,1,0,'','prod');
CREATE TABLE concerns (
	job_id BIGINT NOT NULL, 
	rule TEXT NOT NULL, 
	repository TEXT NOT NULL, 
	value JSON NOT NULL, 
	PRIMARY KEY (job_id, rule)
);
INSERT INTO "concerns" VALUES(3,'failures','prod','{"job_id": 3, "rule": "failures", "touched_at": 1772506980.0, "order": [1772506860.0, 201, 3], "streak": 1, "alert_id": 1, "finding_id": 1, "receivers": ["admins"], "causes": ["error:1281ac6dc817bbc5"], "unfinished": [], "mended_at": null}');
INSERT INTO "concerns" VALUES(4,'failures','prod','{"job_id": 4, "rule": "failures", "touched_at": 1772506980.0, "order": [1772506860.0, 202, 4], "streak": 1, "alert_id": 2, "finding_id": 2, "receivers": ["admins"], "causes": ["error:23c5c09f5acc24f3"], "unfinished": [], "mended_at": null}');
INSERT INTO "concerns" VALUES(5,'failures','prod','{"job_id": 5, "rule": "failures", "touched_at": 1772507100.0, "order": [1772506980.0, 203, 5], "streak": 1, "alert_id": 3, "finding_id": 3, "receivers": ["admins"], "causes": ["error:1fcce3fc6133abe7"], "unfinished": [], "mended_at": null}');
INSERT INTO "concerns" VALUES(8,'empty','prod','{"job_id": 8, "rule": "empty", "touched_at": 1772507460.0, "order": [1772507340.0, 207, 9], "streak": 1, "alert_id": 5, "finding_id": 6, "receivers": ["admins"], "causes": ["no_rows:"], "unfinished": [], "mended_at": null}');
INSERT INTO "concerns" VALUES(9,'failures','prod','{"job_id": 9, "rule": "failures", "touched_at": 1772507640.0, "order": [1772507520.0, 208, 10], "streak": 1, "alert_id": 6, "finding_id": 7, "receivers": ["admins"], "causes": ["error:6f76be04f4f0bcf7"], "unfinished": [], "mended_at": null}');
INSERT INTO "concerns" VALUES(12,'failures','prod','{"job_id": 12, "rule": "failures", "touched_at": 1772507880.0, "order": [1772507760.0, 303, 13], "streak": 1, "alert_id": 7, "finding_id": 8, "receivers": ["admins"], "causes": ["error:c1ee09f89572ce20"], "unfinished": [], "mended_at": null}');
INSERT INTO "concerns" VALUES(11,'failures','prod','{"job_id": 11, "rule": "failures", "touched_at": 1772507880.0, "order": [1772507760.0, 301, 12], "streak": 1, "alert_id": null, "finding_id": null, "receivers": [], "causes": [], "unfinished": [], "mended_at": null}');
INSERT INTO "concerns" VALUES(2,'polling','prod','{"job_id": 2, "rule": "polling", "touched_at": 1772514180.0, "order": [1772513940.0, 0, 0], "streak": 1, "alert_id": 8, "finding_id": 10, "receivers": ["admins"], "causes": ["deadline:"], "unfinished": [], "mended_at": null}');
INSERT INTO "concerns" VALUES(1,'report-ready','prod','{"job_id": 1, "rule": "report-ready", "touched_at": 1772514180.0, "order": [1772514000.0, 0, 0], "streak": 1, "alert_id": 9, "finding_id": 11, "receivers": ["admins"], "causes": ["deadline:"], "unfinished": [], "mended_at": null}');
INSERT INTO "concerns" VALUES(6,'slow','prod','{"job_id": 6, "rule": "slow", "touched_at": 1772514480.0, "order": [1772514480.0, 204, 6], "streak": 1, "alert_id": 10, "finding_id": 12, "receivers": ["admins"], "causes": ["duration:7200.0 None"], "unfinished": [6], "mended_at": null}');
INSERT INTO "concerns" VALUES(15,'failures','prod','{"job_id": 15, "rule": "failures", "touched_at": 1772517780.0, "order": [1772517660.0, 403, 16], "streak": 0, "alert_id": 12, "finding_id": 15, "receivers": ["admins"], "causes": ["error:a5fc2b247e1e788f"], "unfinished": [], "mended_at": 1772517900.0}');
INSERT INTO "concerns" VALUES(14,'flaky','prod','{"job_id": 14, "rule": "flaky", "touched_at": 1772517780.0, "order": [1772517660.0, 402, 15], "streak": 1, "alert_id": null, "finding_id": null, "receivers": [], "causes": [], "unfinished": [], "mended_at": null}');
INSERT INTO "concerns" VALUES(16,'failures','prod','{"job_id": 16, "rule": "failures", "touched_at": 1772517960.0, "order": [1772517900.0, 405, 18], "streak": 1, "alert_id": 13, "finding_id": 17, "receivers": ["admins"], "causes": ["error:62018696cc602f47"], "unfinished": [], "mended_at": null}');
CREATE TABLE deliveries (
	mail_id BIGINT NOT NULL, 
	recipient TEXT NOT NULL, 
	state TEXT NOT NULL, 
	tries INTEGER NOT NULL, 
	next_at DOUBLE NOT NULL, 
	error TEXT, 
	refused_since DOUBLE, 
	settled_at DOUBLE, 
	PRIMARY KEY (mail_id, recipient)
);
INSERT INTO "deliveries" VALUES(1,'etl@example.com','sent',1,1772506982.0,NULL,NULL,1772506980.0);
INSERT INTO "deliveries" VALUES(2,'etl@example.com','sent',1,1772506982.0,NULL,NULL,1772506980.0);
INSERT INTO "deliveries" VALUES(3,'etl@example.com','sent',1,1772507102.0,NULL,NULL,1772507100.0);
INSERT INTO "deliveries" VALUES(4,'etl@example.com','sent',1,1772507222.0,NULL,NULL,1772507220.0);
INSERT INTO "deliveries" VALUES(5,'etl@example.com','sent',1,1772507342.0,NULL,NULL,1772507340.0);
INSERT INTO "deliveries" VALUES(6,'etl@example.com','sent',1,1772507462.0,NULL,NULL,1772507460.0);
INSERT INTO "deliveries" VALUES(7,'etl@example.com','sent',1,1772507882.0,NULL,NULL,1772507880.0);
INSERT INTO "deliveries" VALUES(8,'etl@example.com','sent',1,1772514182.0,NULL,NULL,1772514180.0);
INSERT INTO "deliveries" VALUES(9,'etl@example.com','sent',1,1772514182.0,NULL,NULL,1772514180.0);
INSERT INTO "deliveries" VALUES(10,'etl@example.com','sent',1,1772514482.0,NULL,NULL,1772514480.0);
INSERT INTO "deliveries" VALUES(11,'etl@example.com','sent',1,1772517662.0,NULL,NULL,1772517660.0);
INSERT INTO "deliveries" VALUES(12,'etl@example.com','sent',1,1772517782.0,NULL,NULL,1772517780.0);
INSERT INTO "deliveries" VALUES(13,'etl@example.com','sent',1,1772517902.0,NULL,NULL,1772517900.0);
CREATE TABLE findings (
	repository TEXT NOT NULL, 
	job_id BIGINT NOT NULL, 
	rule TEXT NOT NULL, 
	severity TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	number BIGINT, 
	attempt_id BIGINT, 
	at DOUBLE NOT NULL, 
	found_at DOUBLE NOT NULL, 
	"key" TEXT NOT NULL, 
	family TEXT, 
	facts JSON NOT NULL, 
	id INTEGER NOT NULL, 
	alert_id BIGINT, 
	mended_at DOUBLE, 
	waived TEXT, 
	message BLOB NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "findings" VALUES('prod',3,'failures','critical','session',201,3,1772506860.0,1772506980.0,'error:1281ac6dc817bbc5','failed:session:201','{"label": "Error occurred on", "predicate": "failed", "name": "OPEN", "job": "OPEN", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772506860.0, "ended_at": 1772506860.0, "duration": 0, "counts": [0, 0, 0, 0], "cause": "ORA-00942: table or view does not exist", "codes": ["ORA-00942", "ODI-1217"]}',1,1,NULL,NULL,X'78010DCB4B0EC2201405D0B9ABB81B28298D8991999F0E4C8CA85D019667A421A0BCD78FBBD7333FF678AA74A337061D31879C60AFED054F1722630EF24221194B429F3D41ABD5C18D4C1EFBAFC1E026A7F81355773BB74B4F6FF97F037BDF5575BD5D3706E21E91900BA640337C2646CA025A02CB0F643B281A');
INSERT INTO "findings" VALUES('prod',4,'failures','critical','session',202,4,1772506860.0,1772506980.0,'error:23c5c09f5acc24f3','failed:session:202','{"label": "Error occurred on", "predicate": "failed", "name": "ACKED", "job": "ACKED", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772506860.0, "ended_at": 1772506860.0, "duration": 0, "counts": [0, 0, 0, 0], "cause": "ORA-01555: snapshot too old", "codes": ["ORA-01555", "ODI-1217"]}',2,2,NULL,NULL,X'78010DCC4D0AC2301006D0BDA7F82ED06084206457DB2E8A42D19E6068228D844CED4CFDB9BDBE03BCA1ED2B7BB0478F318A242EA89B73D7E24E290BDE4967AC51B7B560E21061CDAEA14D62C0E9EBF1A017197966335E2FDD678A8BFE038FE156577BEB9CF390428BCCAC5066700E3FB5272415');
INSERT INTO "findings" VALUES('prod',5,'failures','critical','session',203,5,1772506980.0,1772507100.0,'error:1fcce3fc6133abe7','failed:session:203','{"label": "Error occurred on", "predicate": "failed", "name": "MUTED", "job": "MUTED", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772506980.0, "ended_at": 1772506980.0, "duration": 0, "counts": [0, 0, 0, 0], "cause": "ORA-00060: deadlock detected", "codes": ["ORA-00060", "ODI-1217"]}',3,3,NULL,NULL,X'7801F377F1D435343234B752084E2D2ECECCCF53F00D0D717551484BCCCC295628CF2CC950284A2D292DCA5348CE4F495530D4E3724E2C2D4E4D5170AAB452C84A2C4BD42B2ECCD10B0EF471AD484E2D28011A60A5E01FE4A86B6060606660A590929A9892939F9C0D6494A42697A4A60000E479248A');
INSERT INTO "findings" VALUES('prod',7,'failures','critical','session',205,7,1772507100.0,1772507220.0,'error:a7f31e1b0e3f2b4c','failed:session:205','{"label": "Error occurred on", "predicate": "failed", "name": "HEALED", "job": "HEALED", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772507100.0, "ended_at": 1772507100.0, "duration": 0, "counts": [0, 0, 0, 0], "cause": "ORA-12541: TNS:no listener", "codes": ["ORA-12541", "ODI-1217"]}',4,4,1772507220.0,NULL,X'78010DCC410AC2301005D0BDA7F81730105184D9551B5028169B5E20B4234642A299B4EAEDDB7780D7D6D7ADDEE923C1B2884F11175335A6C6C3F920F8FAF244E632E588218D0CAD366737098F38FD092F373B259FA0ECBD31BF81DF651D086D57ADE961AF09FDCD524C085E0A47CE0BAA5023AE');
INSERT INTO "findings" VALUES('prod',7,'failures','info','session',206,8,1772507220.0,1772507340.0,'recovery',NULL,'{"label": "Recovered:", "predicate": "has recovered", "name": "HEALED", "job": "HEALED", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772507220.0, "ended_at": 1772507220.0, "duration": 0, "counts": [10, 0, 0, 0]}',5,4,1772507340.0,NULL,X'');
INSERT INTO "findings" VALUES('prod',8,'empty','warning','session',207,9,1772507340.0,1772507460.0,'no_rows:','attempt:9','{"label": "No rows loaded by", "predicate": "loaded nothing", "name": "EMPTY", "job": "EMPTY", "reason": "It succeeded, but inserted and updated no rows.", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772507340.0, "ended_at": 1772507340.0, "duration": 0, "counts": [0, 0, 0, 0]}',6,5,NULL,NULL,X'');
INSERT INTO "findings" VALUES('prod',9,'failures','critical','session',208,10,1772507520.0,1772507640.0,'error:6f76be04f4f0bcf7','failed:session:208','{"label": "Error occurred on", "predicate": "failed", "name": "HELD", "job": "HELD", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772507520.0, "ended_at": 1772507520.0, "duration": 0, "counts": [0, 0, 0, 0], "cause": "ORA-01017: invalid credentials", "codes": ["ORA-01017", "ODI-1217"]}',7,6,NULL,NULL,X'780115CC410AC2301005D0BDA7F8176868DC14B2535B502894DA130CC9882321AD99B4EAEDD503BC37B497CAEE6DE330B1AACC09E7AE6F7123898A97943B32973527F83930ACD99D68550E387E1C1EB491D16734D3D8776FCF4BF97987E17AA86A5BFF4F491B4509F09903A72214F50B06EB2527');
INSERT INTO "findings" VALUES('prod',12,'failures','critical','session',303,13,1772507760.0,1772507880.0,'error:c1ee09f89572ce20','failed:run:301:1','{"label": "Error occurred on", "predicate": "failed", "name": "FACTS", "job": "FACTS", "repository": "prod", "context": "PROD", "agent": "AGENT", "plan": "NIGHTLY", "instance": 301, "plan_run": 1, "ancestors": [], "began_at": 1772507760.0, "ended_at": 1772507760.0, "duration": 0, "counts": [0, 0, 0, 0], "cause": "ORA-01400: cannot insert NULL", "codes": ["ORA-01400", "ODI-1217"]}',8,7,NULL,NULL,X'78010DCC5B0AC2301005D07F577137D0908820E4AF5605215834BA80908E9852269A497DEC5ECF024EBF3D346669D6169E445266ECDBEEE2710B6912BC53BDA3509D0B23E68160D4A20BB3D080CDD7620CAFA0E439297F72BB4FA447FD0716FDB96DB459696D110373AE482C542A8E57E77E03C22475');
INSERT INTO "findings" VALUES('prod',11,'failures','critical','run',301,12,1772507760.0,1772507880.0,'error:c1ee09f89572ce20','failed:run:301:1','{"label": "Error occurred on", "predicate": "failed", "name": "NIGHTLY", "job": "NIGHTLY", "repository": "prod", "context": "PROD", "plan": "NIGHTLY", "instance": 301, "plan_run": 1, "began_at": 1772507640.0, "ended_at": 1772507760.0, "duration": 120.0, "cause": "ORA-01400: cannot insert NULL", "codes": ["ORA-01400", "ODI-1217"], "step": "FACTS", "cause_session": 303}',9,7,NULL,NULL,X'78010DCC5B0AC2301005D07F577137D0908820E4AF5605215834BA80908E9852269A497DEC5ECF024EBF3D346669D6169E445266ECDBEEE2710B6912BC53BDA3509D0B23E68160D4A20BB3D080CDD7620CAFA0E439297F72BB4FA447FD0716FDB96DB459696D110373AE482C542A8E57E77E03C22475');
INSERT INTO "findings" VALUES('prod',2,'polling','critical','session',NULL,NULL,1772513940.0,1772514180.0,'deadline:',NULL,'{"label": "Deadline missed by", "predicate": "missed its deadline", "name": "POLL", "job": "POLL", "reason": "It had no success for 2 h 4 min; one is due every 2 h.", "repository": "prod", "context": "PROD", "last_success_at": 1772506740.0}',10,8,NULL,NULL,X'');
INSERT INTO "findings" VALUES('prod',1,'report-ready','critical','session',NULL,NULL,1772514000.0,1772514180.0,'deadline:',NULL,'{"label": "Deadline missed by", "predicate": "missed its deadline", "name": "REPORT", "job": "REPORT", "reason": "It was due by Tue 2026-03-03 06:00 CET, and had no success in its window, from Mon 2026-03-02 12:00 CET.", "repository": "prod", "context": "PROD", "last_success_at": 1772420400.0}',11,9,NULL,NULL,X'');
INSERT INTO "findings" VALUES('prod',6,'slow','warning','session',204,6,1772514480.0,1772514480.0,'duration:7200.0 None','slow:session:204','{"label": "Still running:", "predicate": "is still running", "name": "HUNG", "job": "HUNG", "reason": "It has been running for 2 h 5 min; the limit is 2 h.", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772506980.0}',12,10,NULL,NULL,X'');
INSERT INTO "findings" VALUES('',0,'summary','info','watcher',NULL,NULL,1772517660.0,1772517660.0,'',NULL,'{"label": "Summary:", "predicate": "", "name": "6 failed, 9 open", "job": "6 failed, 9 open", "summary": {"repositories": [{"name": "prod", "readable": true, "succeeded": 5, "failed": 6, "unfinished": 1, "rows": 40}], "alerts": [{"id": 10, "state": "open", "headline": "HUNG is still running in prod (context PROD)", "time": "2026-03-03 06:08:00 CET", "number": 204, "findings": 1}, {"id": 9, "state": "open", "headline": "REPORT missed its deadline in prod (context PROD)", "time": "2026-03-03 06:00:00 CET", "number": null, "findings": 1}, {"id": 8, "state": "open", "headline": "POLL missed its deadline in prod (context PROD)", "time": "2026-03-03 05:59:00 CET", "number": null, "findings": 1}, {"id": 7, "state": "open", "headline": "FACTS failed in prod (context PROD)", "time": "2026-03-03 04:16:00 CET", "number": 303, "findings": 2}, {"id": 6, "state": "open", "headline": "HELD failed in prod (context PROD)", "time": "2026-03-03 04:12:00 CET", "number": 208, "findings": 1}, {"id": 5, "state": "open", "headline": "EMPTY loaded nothing in prod (context PROD)", "time": "2026-03-03 04:09:00 CET", "number": 207, "findings": 1}, {"id": 3, "state": "open", "headline": "MUTED failed in prod (context PROD)", "time": "2026-03-03 04:03:00 CET", "number": 203, "findings": 1}, {"id": 2, "state": "acknowledged", "headline": "ACKED failed in prod (context PROD)", "time": "2026-03-03 04:01:00 CET", "number": 202, "findings": 1}, {"id": 1, "state": "open", "headline": "OPEN failed in prod (context PROD)", "time": "2026-03-03 04:01:00 CET", "number": 201, "findings": 1}, {"id": 4, "state": "closed", "headline": "HEALED failed in prod (context PROD)", "time": "2026-03-03 04:05:00 CET", "number": 205, "findings": 1}], "unlisted": 0, "open": 9, "since": "2026-03-02 04:00:00 CET"}}',13,11,NULL,NULL,X'');
INSERT INTO "findings" VALUES('prod',14,'flaky','critical','session',402,15,1772517660.0,1772517780.0,'error:d07b271e592299e1','failed:session:402','{"label": "Error occurred on", "predicate": "failed", "name": "FLAKY", "job": "FLAKY", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772517660.0, "ended_at": 1772517660.0, "duration": 0, "counts": [0, 0, 0, 0], "cause": "ORA-03113: end-of-file on communication channel", "codes": ["ORA-03113", "ODI-1217"]}',14,NULL,NULL,'1 in a row, and the rule waits for 2',X'780115CC4B0EC2201405D0B9ABB81B80881D9830ABBFC4D8A4D18E1C1278A434F4A185FAD9BD757E72DAC359A88DDA6A749473488C53535FEEF026C48C77283D262AF3C4B0C911945CEDCD9CC961F7D518CCCBC8FC8CB2BB36C78FA54759028DF6568B75A554A541EC44F2C28748586E9BC671E660CD1FC2F68699E20FD3DF2B7D');
INSERT INTO "findings" VALUES('prod',15,'failures','critical','session',403,16,1772517660.0,1772517780.0,'error:a5fc2b247e1e788f','failed:session:403','{"label": "Error occurred on", "predicate": "failed", "name": "BLINK", "job": "BLINK", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772517660.0, "ended_at": 1772517660.0, "duration": 0, "counts": [0, 0, 0, 0], "cause": "ORA-00054: resource busy", "codes": ["ORA-00054", "ODI-1217"]}',15,12,1772517780.0,NULL,X'7801F377F1D435343234B752084E2D2ECECCCF5370F2F1F4F356484BCCCC295628CF2CC950284A2D292DCA5348CE4F495530D4E3724E2C2D4E4D5170AAB452C84A2C4BD42B2ECCD10B0EF471AD484E2D28011A60A5E01FE4A86B6060606A6205D45B9C5F5A949CAA90545A5C090051F52330');
INSERT INTO "findings" VALUES('prod',15,'failures','info','session',404,17,1772517780.0,1772517900.0,'recovery',NULL,'{"label": "Recovered:", "predicate": "has recovered", "name": "BLINK", "job": "BLINK", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772517780.0, "ended_at": 1772517780.0, "duration": 0, "counts": [10, 0, 0, 0]}',16,12,1772517900.0,NULL,X'');
INSERT INTO "findings" VALUES('prod',16,'failures','critical','session',405,18,1772517900.0,1772517960.0,'error:62018696cc602f47','failed:session:405','{"label": "Error occurred on", "predicate": "failed", "name": "UNSENT", "job": "UNSENT", "repository": "prod", "context": "PROD", "agent": "AGENT", "ancestors": [], "began_at": 1772517900.0, "ended_at": 1772517900.0, "duration": 0, "counts": [0, 0, 0, 0], "cause": "ORA-01653: unable to extend table", "codes": ["ORA-01653", "ODI-1217"]}',17,13,NULL,NULL,X'780115CC4D0EC2201006D0BDA7F82E50221A3561E74F1726A68DA207C0328D1802DA19B4DE5E5DBECD6B77FB4ACFF4CAC01273C80997C6D6CD19BD0B91F10E72C3405286842E7B825693AD2B4C1E9B8FC1DDBD9CE26754F678A8C78E1EF21B0CDAD3BA9AEAE5626E5092BB468264D028943CE4EF2FC99826A2');
CREATE TABLE jobs (
	id INTEGER NOT NULL, 
	repository TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	context TEXT NOT NULL, 
	entity TEXT NOT NULL, 
	placeholder BOOLEAN NOT NULL, 
	last_at DOUBLE, 
	last_number BIGINT, 
	last_status TEXT, 
	last_duration DOUBLE, 
	last_rows BIGINT, 
	last_success_at DOUBLE, 
	done BIGINT NOT NULL, 
	warning BIGINT NOT NULL, 
	failed BIGINT NOT NULL, 
	inserts BIGINT NOT NULL, 
	updates BIGINT NOT NULL, 
	deletes BIGINT NOT NULL, 
	errors BIGINT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "jobs" VALUES(1,'prod','session','REPORT','PROD','',0,1772420400.0,101,'D',0.0,10,1772420400.0,0,0,0,0,0,0,0);
INSERT INTO "jobs" VALUES(2,'prod','session','POLL','PROD','',0,1772506740.0,102,'D',0.0,10,1772506740.0,0,0,0,0,0,0,0);
INSERT INTO "jobs" VALUES(3,'prod','session','OPEN','PROD','',0,1772506860.0,201,'E',0.0,0,NULL,0,0,1,0,0,0,0);
INSERT INTO "jobs" VALUES(4,'prod','session','ACKED','PROD','',0,1772506860.0,202,'E',0.0,0,NULL,0,0,1,0,0,0,0);
INSERT INTO "jobs" VALUES(5,'prod','session','MUTED','PROD','',0,1772506980.0,203,'E',0.0,0,NULL,0,0,1,0,0,0,0);
INSERT INTO "jobs" VALUES(6,'prod','session','HUNG','PROD','',0,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,0,0,0,0);
INSERT INTO "jobs" VALUES(7,'prod','session','HEALED','PROD','',0,1772507220.0,206,'D',0.0,10,1772507220.0,1,0,1,10,0,0,0);
INSERT INTO "jobs" VALUES(8,'prod','session','EMPTY','PROD','',0,1772507340.0,207,'D',0.0,0,1772507340.0,1,0,0,0,0,0,0);
INSERT INTO "jobs" VALUES(9,'prod','session','HELD','PROD','',0,1772507520.0,208,'E',0.0,0,NULL,0,0,1,0,0,0,0);
INSERT INTO "jobs" VALUES(10,'prod','session','STAGE','PROD','',0,1772507640.0,302,'D',0.0,10,1772507640.0,1,0,0,10,0,0,0);
INSERT INTO "jobs" VALUES(11,'prod','run','NIGHTLY','PROD','',0,1772507760.0,301,'E',120.0,0,NULL,0,0,1,0,0,0,0);
INSERT INTO "jobs" VALUES(12,'prod','session','FACTS','PROD','',0,1772507760.0,303,'E',0.0,0,NULL,0,0,1,0,0,0,0);
INSERT INTO "jobs" VALUES(13,'prod','session','RUNNING','PROD','',0,NULL,NULL,NULL,NULL,NULL,NULL,0,0,0,0,0,0,0);
INSERT INTO "jobs" VALUES(14,'prod','session','FLAKY','PROD','',0,1772517660.0,402,'E',0.0,0,NULL,0,0,1,0,0,0,0);
INSERT INTO "jobs" VALUES(15,'prod','session','BLINK','PROD','',0,1772517780.0,404,'D',0.0,10,1772517780.0,1,0,1,10,0,0,0);
INSERT INTO "jobs" VALUES(16,'prod','session','UNSENT','PROD','',0,1772517900.0,405,'E',0.0,0,NULL,0,0,1,0,0,0,0);
CREATE TABLE lease (
	id INTEGER NOT NULL, 
	holder TEXT NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE mails (
	id INTEGER NOT NULL, 
	receiver TEXT NOT NULL, 
	message_id TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	destination TEXT NOT NULL, 
	made_at DOUBLE NOT NULL, 
	is_trouble BOOLEAN NOT NULL, 
	content BLOB, 
	minimal BLOB, 
	PRIMARY KEY (id)
);
INSERT INTO "mails" VALUES(1,'admins','<d55ba6acee77425f84c243ffc7de325e@example.com>','[prod] Error occurred on session : OPEN(201)','2dab40d64f1425c9',1772506980.0,0,NULL,NULL);
INSERT INTO "mails" VALUES(2,'admins','<0a2677f69075438b89fc9c3c6af19ad6@example.com>','[prod] Error occurred on session : ACKED(202)','2dab40d64f1425c9',1772506980.0,0,NULL,NULL);
INSERT INTO "mails" VALUES(3,'admins','<d3c13cf1571a48288830f67f48c73092@example.com>','[prod] Error occurred on session : MUTED(203)','2dab40d64f1425c9',1772507100.0,0,NULL,NULL);
INSERT INTO "mails" VALUES(4,'admins','<0ccd5f13491a4e949ac4fcd3f886f45b@example.com>','[prod] Error occurred on session : HEALED(205)','2dab40d64f1425c9',1772507220.0,0,NULL,NULL);
INSERT INTO "mails" VALUES(5,'admins','<44a7b29de70342f984b1cd419bc5584d@example.com>','[prod] Recovered: HEALED(206)','2dab40d64f1425c9',1772507340.0,0,NULL,NULL);
INSERT INTO "mails" VALUES(6,'admins','<c12148c181f54d82af617c9183648027@example.com>','[prod] No rows loaded by session : EMPTY(207)','2dab40d64f1425c9',1772507460.0,0,NULL,NULL);
INSERT INTO "mails" VALUES(7,'admins','<41eb1d66c27840d7acd4117f44937694@example.com>','[prod] Error occurred on session : FACTS(303)','2dab40d64f1425c9',1772507880.0,0,NULL,NULL);
INSERT INTO "mails" VALUES(8,'admins','<e6353c03030142cab331d4aec9c25859@example.com>','[prod] Deadline missed by session : POLL','2dab40d64f1425c9',1772514180.0,0,NULL,NULL);
INSERT INTO "mails" VALUES(9,'admins','<21fb815fc78f40829181f2966b816554@example.com>','[prod] Deadline missed by session : REPORT','2dab40d64f1425c9',1772514180.0,0,NULL,NULL);
INSERT INTO "mails" VALUES(10,'admins','<100d04e22787489cbe6726eafdbb89a9@example.com>','[prod] Still running: HUNG(204)','2dab40d64f1425c9',1772514480.0,0,NULL,NULL);
INSERT INTO "mails" VALUES(11,'admins','<5d2678c994184e719acdf601268a7212@example.com>','[loadwatch] Summary: 6 failed, 9 open','2dab40d64f1425c9',1772517660.0,1,NULL,NULL);
INSERT INTO "mails" VALUES(12,'admins','<6ad0fdfc67a448c98f657be3be5528dc@example.com>','[prod] Error occurred on session : BLINK(403)','2dab40d64f1425c9',1772517780.0,0,NULL,NULL);
INSERT INTO "mails" VALUES(13,'admins','<0c3ac1021f274b35a33e0aa311dbe31b@example.com>','[prod] Recovered: BLINK(404)','2dab40d64f1425c9',1772517900.0,0,NULL,NULL);
CREATE TABLE marks (
	repository TEXT NOT NULL, 
	name TEXT NOT NULL, 
	value JSON NOT NULL, 
	PRIMARY KEY (repository, name)
);
INSERT INTO "marks" VALUES('prod','started',1772506800);
INSERT INTO "marks" VALUES('prod','judged','{"flaky": [1772506800, 1772517900.0], "failures": [1772506800, 1772517900.0], "slow": [1772506800, 1772517900.0], "report-ready": [1772506800, 1772517900.0], "polling": [1772506800, 1772517900.0]}');
INSERT INTO "marks" VALUES('prod','session','{"highest": 405, "swept_at": 1772517960.0}');
INSERT INTO "marks" VALUES('prod','run','{"highest": 301, "swept_at": 1772517960.0}');
INSERT INTO "marks" VALUES('','summary','{"after": 1772517660.0, "covers": 1772517660.0}');
INSERT INTO "marks" VALUES('','pruned',1772514480);
INSERT INTO "marks" VALUES('','pace:admins','{"singles": [1772517900.0], "gap": 0, "digest_at": 0, "stuck": []}');
CREATE TABLE notices (
	alert_id BIGINT NOT NULL, 
	finding_id BIGINT NOT NULL, 
	receiver TEXT NOT NULL, 
	role TEXT NOT NULL, 
	derived BOOLEAN NOT NULL, 
	id INTEGER NOT NULL, 
	due_at DOUBLE, 
	held_for TEXT, 
	waived TEXT, 
	mail_id BIGINT, 
	passed_to_fallback BOOLEAN NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "notices" VALUES(1,1,'admins','news',0,1,0.0,NULL,NULL,1,0);
INSERT INTO "notices" VALUES(2,2,'admins','news',0,2,0.0,NULL,NULL,2,0);
INSERT INTO "notices" VALUES(3,3,'admins','news',0,3,0.0,NULL,NULL,3,0);
INSERT INTO "notices" VALUES(4,4,'admins','news',0,4,0.0,NULL,NULL,4,0);
INSERT INTO "notices" VALUES(4,5,'admins','recovery',0,5,0.0,NULL,NULL,5,0);
INSERT INTO "notices" VALUES(5,6,'admins','news',0,6,0.0,NULL,NULL,6,0);
INSERT INTO "notices" VALUES(6,7,'admins','news',0,7,1772529060.0,'silence 2',NULL,NULL,0);
INSERT INTO "notices" VALUES(7,8,'admins','news',0,8,0.0,NULL,NULL,7,0);
INSERT INTO "notices" VALUES(7,9,'admins','consequence',1,9,NULL,NULL,NULL,7,0);
INSERT INTO "notices" VALUES(8,10,'admins','news',0,10,0.0,NULL,NULL,8,0);
INSERT INTO "notices" VALUES(9,11,'admins','news',0,11,0.0,NULL,NULL,9,0);
INSERT INTO "notices" VALUES(10,12,'admins','news',0,12,0.0,NULL,NULL,10,0);
INSERT INTO "notices" VALUES(11,13,'admins','news',0,13,0.0,NULL,NULL,11,0);
INSERT INTO "notices" VALUES(12,15,'admins','news',0,14,0.0,NULL,NULL,12,0);
INSERT INTO "notices" VALUES(12,16,'admins','recovery',0,15,0.0,NULL,NULL,13,0);
INSERT INTO "notices" VALUES(13,17,'admins','news',0,16,0.0,NULL,NULL,NULL,0);
CREATE TABLE silences (
	id INTEGER NOT NULL, 
	starts_at DOUBLE NOT NULL, 
	ends_at DOUBLE NOT NULL, 
	"match" JSON NOT NULL, 
	rule TEXT, 
	alert_id BIGINT, 
	comment TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "silences" VALUES(1,1772507460.0,1772550660.0,'{}',NULL,3,'');
INSERT INTO "silences" VALUES(2,1772507460.0,1772529060.0,'{"name": ["HELD"]}',NULL,NULL,'source is down');
CREATE TABLE state_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT state_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "state_version" VALUES('0001');
CREATE TABLE threads (
	alert_id BIGINT NOT NULL, 
	receiver TEXT NOT NULL, 
	message_id TEXT NOT NULL, 
	mailed_at DOUBLE NOT NULL, 
	said_recovered BOOLEAN NOT NULL, 
	recoveries INTEGER NOT NULL, 
	PRIMARY KEY (alert_id, receiver)
);
INSERT INTO "threads" VALUES(1,'admins','<d55ba6acee77425f84c243ffc7de325e@example.com>',1772506980.0,0,0);
INSERT INTO "threads" VALUES(2,'admins','<0a2677f69075438b89fc9c3c6af19ad6@example.com>',1772506980.0,0,0);
INSERT INTO "threads" VALUES(3,'admins','<d3c13cf1571a48288830f67f48c73092@example.com>',1772507100.0,0,0);
INSERT INTO "threads" VALUES(4,'admins','<0ccd5f13491a4e949ac4fcd3f886f45b@example.com>',1772507340.0,1,1);
INSERT INTO "threads" VALUES(5,'admins','<c12148c181f54d82af617c9183648027@example.com>',1772507460.0,0,0);
INSERT INTO "threads" VALUES(7,'admins','<41eb1d66c27840d7acd4117f44937694@example.com>',1772507880.0,0,0);
INSERT INTO "threads" VALUES(8,'admins','<e6353c03030142cab331d4aec9c25859@example.com>',1772514180.0,0,0);
INSERT INTO "threads" VALUES(9,'admins','<21fb815fc78f40829181f2966b816554@example.com>',1772514180.0,0,0);
INSERT INTO "threads" VALUES(10,'admins','<100d04e22787489cbe6726eafdbb89a9@example.com>',1772514480.0,0,0);
INSERT INTO "threads" VALUES(11,'admins','<5d2678c994184e719acdf601268a7212@example.com>',1772517660.0,0,0);
INSERT INTO "threads" VALUES(12,'admins','<6ad0fdfc67a448c98f657be3be5528dc@example.com>',1772517900.0,1,1);
CREATE INDEX alerts_by_closing ON alerts (closed_at);
CREATE INDEX attempts_by_job ON attempts (job_id, at);
CREATE INDEX attempts_by_number ON attempts (number);
CREATE INDEX attempts_by_time ON attempts (at);
CREATE INDEX attempts_unfinished ON attempts (repository, kind, status, at) WHERE is_current AND status NOT IN ('D', 'M', 'E');
CREATE INDEX attempts_unresolved ON attempts (repository, kind) WHERE is_current AND status NOT IN ('D', 'M');
CREATE INDEX deliveries_pending ON deliveries (next_at) WHERE state = 'pending';
CREATE INDEX findings_by_alert ON findings (alert_id);
CREATE INDEX findings_by_attempt ON findings (attempt_id);
CREATE INDEX findings_by_family ON findings (family);
CREATE INDEX findings_by_time ON findings (found_at);
CREATE INDEX findings_unmended ON findings (job_id, rule) WHERE mended_at IS NULL;
CREATE INDEX jobs_by_repository ON jobs (repository);
CREATE INDEX mails_by_time ON mails (made_at);
CREATE INDEX notices_by_alert ON notices (alert_id, receiver) WHERE mail_id IS NULL AND waived IS NULL;
CREATE INDEX notices_by_finding ON notices (finding_id);
CREATE INDEX notices_by_mail ON notices (mail_id) WHERE mail_id IS NOT NULL;
CREATE INDEX notices_due ON notices (receiver, due_at) WHERE mail_id IS NULL AND waived IS NULL;
COMMIT;

-- A journal of format 0001, as release 77f23e8 wrote it from plans/. Never edit it.
BEGIN TRANSACTION;
CREATE TABLE lw_journal_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT lw_journal_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "lw_journal_version" VALUES('0001');
CREATE TABLE lw_schedule (
	schedule_key TEXT NOT NULL, 
	settled_until DOUBLE NOT NULL, 
	PRIMARY KEY (schedule_key)
);
INSERT INTO "lw_schedule" VALUES('SCHEDULED | 0 2 * * * | 88c8c064',1.79903622768975758553e+09);
CREATE TABLE lw_stop (
	ticket INTEGER NOT NULL, 
	"immediate" BOOLEAN NOT NULL, 
	cause TEXT NOT NULL, 
	PRIMARY KEY (ticket, "immediate")
);
INSERT INTO "lw_stop" VALUES(21,0,'LW-0001: Stopped by root.');
CREATE TABLE lw_worker (
	worker_id TEXT NOT NULL, 
	beat_at DOUBLE NOT NULL, 
	machine TEXT, 
	pid BIGINT, 
	PRIMARY KEY (worker_id)
);
INSERT INTO "lw_worker" VALUES('etl1:5307:ef30a1b9',1.79903623767402791977e+09,'etl1/1799035191.00',5307);
INSERT INTO "lw_worker" VALUES('etl1:5309:95c23fad',1.79903623823204612732e+09,'etl1/1799035191.00',5309);
INSERT INTO "lw_worker" VALUES('etl1:5314:a35ba2fd',1.79903622876893281937e+09,'etl1/1799035191.00',5314);
CREATE TABLE snp_id (
	id_tbl TEXT NOT NULL, 
	id_next BIGINT NOT NULL, 
	PRIMARY KEY (id_tbl)
);
INSERT INTO "snp_id" VALUES('SNP_SESSION',21);
CREATE TABLE snp_lp_inst (
	i_lp_inst INTEGER NOT NULL, 
	global_id TEXT, 
	load_plan_name TEXT, 
	context_code TEXT, 
	lagent_name TEXT, 
	sess_keywords TEXT, 
	first_date DATETIME, 
	last_date DATETIME, 
	lw_folder TEXT, 
	lw_plan TEXT, 
	lw_start TEXT, 
	lw_keep_seconds DOUBLE, 
	PRIMARY KEY (i_lp_inst)
);
INSERT INTO "snp_lp_inst" VALUES(1,'35ee8ac8-9702-4c99-ae86-598227b0370a','SCHEDULED','GLOBAL','default','finance','2027-01-04 04:17:03.128062','2027-01-04 04:17:03.128062','Finance','{"name":"SCHEDULED","folder":"Finance","keywords":["finance"],"root":{"serial":[{"run":"A"},{"run":"DIM_NAME"},{"run":"FACT_NAME"}]}}','{"facts":{"context":"GLOBAL","due":"2027-01-04T04:17:03","id":null,"number":1,"plan":"SCHEDULED"},"agent":"default","variables":{"values":{"DAY":"2027-01-01","N":"0"},"withheld":[]}}',NULL);
INSERT INTO "snp_lp_inst" VALUES(5,'f30f98b2-a4b8-4af3-b4ed-c12310d916b8','BROKEN','GLOBAL','default',NULL,'2027-01-04 04:17:03.825598','2027-01-04 04:17:04.502410','','{"name":"BROKEN","root":{"exception":"TELL","serial":[{"parallel":[{"run":"A"},{"exception_behavior":"ignore","run":"FAIL"},{"enabled":false,"run":"A"}]},{"name":"Completed","run":"FAIL"},{"refresh":["TRACED"],"case":"TRACED","when":[{"is":"> 0","then":[{"run":"EVERY_KIND","restart":"failed_task"},{"run":"LAST"}]}],"else":{"steps":[]}}]},"exceptions":{"TELL":{"steps":[{"run":"A"}]}}}','{"facts":{"context":"GLOBAL","due":"2027-01-02T00:00:00","id":null,"number":1,"plan":"BROKEN"},"agent":"default","variables":{"values":{"DAY":"2027-01-02","N":"0"},"withheld":["KEY"]}}',NULL);
INSERT INTO "snp_lp_inst" VALUES(14,'672c4352-5f09-40b8-b719-54bdf87d6f10','PRUNED','GLOBAL','default',NULL,'2027-01-04 04:17:05.206790','2027-01-04 04:17:05.206790','','{"name":"PRUNED","log_sessions":"error","root":{"serial":[{"run":"FLAKY"},{"run":"A"}]}}','{"facts":{"context":"GLOBAL","due":"2027-01-04T04:17:05","id":null,"number":1,"plan":"PRUNED"},"agent":"default","variables":{"values":{"DAY":"2027-01-01","N":"0"},"withheld":[]}}',NULL);
INSERT INTO "snp_lp_inst" VALUES(18,'7d9eaa0c-e6e7-4c65-9718-ee432e0bc4f9','RUNNING','GLOBAL','default',NULL,'2027-01-04 04:17:08.226841','2027-01-04 04:17:08.226841','','{"name":"RUNNING","root":{"serial":[{"run":"A"},{"run":"HOLD","restart":"failed_step"}]}}','{"facts":{"context":"GLOBAL","due":"2027-01-04T04:17:08","id":null,"number":1,"plan":"RUNNING"},"agent":"default","variables":{"values":{"DAY":"2027-01-01","N":"0"},"withheld":[]}}',NULL);
CREATE TABLE snp_lpi_exc_log (
	i_lp_inst INTEGER NOT NULL, 
	i_lp_step INTEGER NOT NULL, 
	nb_run INTEGER NOT NULL, 
	i_lp_step_except INTEGER NOT NULL, 
	start_date DATETIME, 
	end_date DATETIME, 
	duration DOUBLE, 
	status TEXT, 
	return_code TEXT, 
	error_message TEXT, 
	sess_keywords TEXT, 
	sess_no BIGINT, 
	nb_row BIGINT, 
	nb_ins BIGINT, 
	nb_upd BIGINT, 
	nb_del BIGINT, 
	nb_err BIGINT, 
	PRIMARY KEY (i_lp_inst, i_lp_step, nb_run, i_lp_step_except)
);
INSERT INTO "snp_lpi_exc_log" VALUES(5,1,1,12,'2027-01-04 04:17:03.866408','2027-01-04 04:17:03.872342',5.9337615966796875e-03,'D','0',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "snp_lpi_exc_log" VALUES(5,1,1,13,'2027-01-04 04:17:03.867909','2027-01-04 04:17:03.871074',0.002166748046875,'D','0',NULL,NULL,9,1,1,0,0,0);
INSERT INTO "snp_lpi_exc_log" VALUES(5,1,2,12,'2027-01-04 04:17:04.585326','2027-01-04 04:17:04.593169',0.007843017578125,'D','0',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "snp_lpi_exc_log" VALUES(5,1,2,13,'2027-01-04 04:17:04.588718','2027-01-04 04:17:04.592031',2.2633075714111328125e-03,'D','0',NULL,NULL,13,1,1,0,0,0);
CREATE TABLE snp_lpi_run (
	i_lp_inst INTEGER NOT NULL, 
	nb_run INTEGER NOT NULL, 
	global_id TEXT, 
	load_plan_name TEXT, 
	context_code TEXT, 
	lagent_name TEXT, 
	user_name TEXT, 
	start_date DATETIME, 
	end_date DATETIME, 
	first_date DATETIME, 
	last_date DATETIME, 
	duration DOUBLE, 
	status TEXT, 
	return_code TEXT, 
	error_message TEXT, 
	lw_worker TEXT, 
	lw_process TEXT, 
	lw_entity TEXT, 
	lw_ticket BIGINT, 
	PRIMARY KEY (i_lp_inst, nb_run)
);
INSERT INTO "snp_lpi_run" VALUES(1,1,'002ab359-810b-4b90-99fd-a85cdda6eb89','SCHEDULED','GLOBAL','default','loadwatch','2027-01-04 04:17:03.138329','2027-01-04 04:17:03.186582','2027-01-04 04:17:03.138329','2027-01-04 04:17:03.186593',4.84631061553955078125e-02,'D','0',NULL,'etl1:5142:253f3ace',NULL,NULL,1);
INSERT INTO "snp_lpi_run" VALUES(5,1,'b39577c6-5b5b-4ec2-86e3-9d5174e0d475','BROKEN','GLOBAL','default','loadwatch','2027-01-04 04:17:03.835613','2027-01-04 04:17:03.873672','2027-01-04 04:17:03.835613','2027-01-04 04:17:03.873693',3.8199901580810546875e-02,'E','7000','ODI-1519: Serial step "root_step (InternalID:1)" failed because child step "Completed (InternalID:6)" is in error.
ODI-1217: Session FAIL (8) fails with return code 7000.
ODI-1226: Step Boom fails after 1 attempt(s).
Caused By: It broke','etl1:5221:0bb432e7',NULL,NULL,5);
INSERT INTO "snp_lpi_run" VALUES(5,2,'af893b18-7d53-4c48-a7cf-8abaf3078224','BROKEN','GLOBAL','default','loadwatch','2027-01-04 04:17:04.502410','2027-01-04 04:17:04.594845','2027-01-04 04:17:04.502410','2027-01-04 04:17:04.594876',9.270191192626953125e-02,'E','1','ODI-1519: Serial step "root_step (InternalID:1)" failed because child step "Case TRACED (InternalID:7)" is in error.
ODI-1519: Serial step "Case TRACED (InternalID:7)" failed because child step "When > 0 (InternalID:8)" is in error.
ODI-1519: Serial step "When > 0 (InternalID:8)" failed because child step "EVERY_KIND (InternalID:9)" is in error.
ODI-1217: Session EVERY_KIND (11) fails with return code 1.
ODI-1226: Step Call fails after 1 attempt(s).
Caused By: OperationalError: no such table: mended
It came from the called session FLAKY (12).','etl1:5227:d5af1023',NULL,NULL,10);
INSERT INTO "snp_lpi_run" VALUES(14,1,'c5da2a62-19fa-4d61-8a1f-3029be56563b','PRUNED','GLOBAL','default','loadwatch','2027-01-04 04:17:05.215919','2027-01-04 04:17:05.238446','2027-01-04 04:17:05.215919','2027-01-04 04:17:05.238471',2.26871967315673828125e-02,'E','1','ODI-1519: Serial step "root_step (InternalID:1)" failed because child step "FLAKY (InternalID:2)" is in error.
ODI-1217: Session FLAKY (15) fails with return code 1.
ODI-1226: Step Tasks fails after 1 attempt(s).
ODI-1228: Task insert into mended values (1) fails on the target connection dw.
Caused By: OperationalError: no such table: mended','etl1:5236:1720d039',NULL,NULL,14);
INSERT INTO "snp_lpi_run" VALUES(18,1,'1c7f8588-3e9c-4ace-8f41-d75f0b3980ed','RUNNING','GLOBAL','default','loadwatch','2027-01-04 04:17:08.235702',NULL,'2027-01-04 04:17:08.235702','2027-01-04 04:17:08.237605',NULL,'R',NULL,NULL,'etl1:5309:95c23fad',NULL,NULL,18);
CREATE TABLE snp_lpi_step (
	i_lp_inst INTEGER NOT NULL, 
	i_lp_step INTEGER NOT NULL, 
	par_i_lp_step BIGINT, 
	step_order BIGINT, 
	lp_step_name TEXT, 
	lp_step_type TEXT, 
	ind_enabled TEXT, 
	restart_type TEXT, 
	except_behavior TEXT, 
	scen_name TEXT, 
	scen_version TEXT, 
	lw_marked_complete BOOLEAN, 
	PRIMARY KEY (i_lp_inst, i_lp_step)
);
INSERT INTO "snp_lpi_step" VALUES(1,1,NULL,0,'root_step','SE','1','SF','R',NULL,NULL,NULL);
INSERT INTO "snp_lpi_step" VALUES(1,2,1,0,'A','RS','1','RN','R','A','-1',NULL);
INSERT INTO "snp_lpi_step" VALUES(1,3,1,1,'DIM_NAME','RS','1','RN','R','DIM_NAME','-1',NULL);
INSERT INTO "snp_lpi_step" VALUES(1,4,1,2,'FACT_NAME','RS','1','RN','R','FACT_NAME','-1',NULL);
INSERT INTO "snp_lpi_step" VALUES(5,1,NULL,0,'root_step','SE','1','SF','R',NULL,NULL,NULL);
INSERT INTO "snp_lpi_step" VALUES(5,2,1,0,'Parallel','PA','1','PF','R',NULL,NULL,NULL);
INSERT INTO "snp_lpi_step" VALUES(5,3,2,0,'A','RS','1','RN','R','A','-1',NULL);
INSERT INTO "snp_lpi_step" VALUES(5,4,2,1,'FAIL','RS','1','RN','I','FAIL','-1',NULL);
INSERT INTO "snp_lpi_step" VALUES(5,5,2,2,'A','RS','0','RN','R','A','-1',NULL);
INSERT INTO "snp_lpi_step" VALUES(5,6,1,1,'Completed','RS','1','RN','R','FAIL','-1',1);
INSERT INTO "snp_lpi_step" VALUES(5,7,1,2,'Case TRACED','CS','1',NULL,'R',NULL,NULL,NULL);
INSERT INTO "snp_lpi_step" VALUES(5,8,7,0,'When > 0','CW','1',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "snp_lpi_step" VALUES(5,9,8,0,'EVERY_KIND','RS','1','RT','R','EVERY_KIND','-1',NULL);
INSERT INTO "snp_lpi_step" VALUES(5,10,8,1,'LAST','RS','1','RN','R','LAST','-1',NULL);
INSERT INTO "snp_lpi_step" VALUES(5,11,7,1,'Else','CE','1',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "snp_lpi_step" VALUES(5,12,NULL,0,'TELL','EX','1',NULL,NULL,NULL,NULL,NULL);
INSERT INTO "snp_lpi_step" VALUES(5,13,12,0,'A','RS','1','RN','R','A','-1',NULL);
INSERT INTO "snp_lpi_step" VALUES(14,1,NULL,0,'root_step','SE','1','SF','R',NULL,NULL,NULL);
INSERT INTO "snp_lpi_step" VALUES(14,2,1,0,'FLAKY','RS','1','RN','R','FLAKY','-1',NULL);
INSERT INTO "snp_lpi_step" VALUES(14,3,1,1,'A','RS','1','RN','R','A','-1',NULL);
INSERT INTO "snp_lpi_step" VALUES(18,1,NULL,0,'root_step','SE','1','SF','R',NULL,NULL,NULL);
INSERT INTO "snp_lpi_step" VALUES(18,2,1,0,'A','RS','1','RN','R','A','-1',NULL);
INSERT INTO "snp_lpi_step" VALUES(18,3,1,1,'HOLD','RS','1','RS','R','HOLD','-1',NULL);
CREATE TABLE snp_lpi_step_log (
	i_lp_inst INTEGER NOT NULL, 
	i_lp_step INTEGER NOT NULL, 
	nb_run INTEGER NOT NULL, 
	start_date DATETIME, 
	end_date DATETIME, 
	duration DOUBLE, 
	status TEXT, 
	return_code TEXT, 
	error_message TEXT, 
	sess_keywords TEXT, 
	sess_no BIGINT, 
	nb_row BIGINT, 
	nb_ins BIGINT, 
	nb_upd BIGINT, 
	nb_del BIGINT, 
	nb_err BIGINT, 
	lw_ignored BOOLEAN, 
	PRIMARY KEY (i_lp_inst, i_lp_step, nb_run)
)
 WITHOUT ROWID

;
INSERT INTO "snp_lpi_step_log" VALUES(1,1,1,'2027-01-04 04:17:03.140283','2027-01-04 04:17:03.185003',4.47199344635009765625e-02,'D','0',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "snp_lpi_step_log" VALUES(1,2,1,'2027-01-04 04:17:03.143062','2027-01-04 04:17:03.156119',8.9147090911865234375e-03,'D','0',NULL,'finance',2,1,1,0,0,0,NULL);
INSERT INTO "snp_lpi_step_log" VALUES(1,3,1,'2027-01-04 04:17:03.160064','2027-01-04 04:17:03.175623',1.51093006134033203125e-02,'D','0',NULL,'finance',3,1,1,0,0,0,NULL);
INSERT INTO "snp_lpi_step_log" VALUES(1,4,1,'2027-01-04 04:17:03.176763','2027-01-04 04:17:03.184277',6.7307949066162109375e-03,'D','0',NULL,'finance',4,1,1,0,0,0,NULL);
INSERT INTO "snp_lpi_step_log" VALUES(5,1,1,'2027-01-04 04:17:03.837410','2027-01-04 04:17:03.865976',2.8565883636474609375e-02,'E','7000','ODI-1519: Serial step "root_step (InternalID:1)" failed because child step "Completed (InternalID:6)" is in error.
ODI-1217: Session FAIL (8) fails with return code 7000.
ODI-1226: Step Boom fails after 1 attempt(s).
Caused By: It broke',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "snp_lpi_step_log" VALUES(5,1,2,'2027-01-04 04:17:04.506111','2027-01-04 04:17:04.585000',0.0788881778717041,'E','1','ODI-1519: Serial step "root_step (InternalID:1)" failed because child step "Case TRACED (InternalID:7)" is in error.
ODI-1519: Serial step "Case TRACED (InternalID:7)" failed because child step "When > 0 (InternalID:8)" is in error.
ODI-1519: Serial step "When > 0 (InternalID:8)" failed because child step "EVERY_KIND (InternalID:9)" is in error.
ODI-1217: Session EVERY_KIND (11) fails with return code 1.
ODI-1226: Step Call fails after 1 attempt(s).
Caused By: OperationalError: no such table: mended
It came from the called session FLAKY (12).',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "snp_lpi_step_log" VALUES(5,2,1,'2027-01-04 04:17:03.839020','2027-01-04 04:17:03.862912',2.38921642303466796875e-02,'D','0',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "snp_lpi_step_log" VALUES(5,2,2,'2027-01-04 04:17:04.507661','2027-01-04 04:17:04.507661',NULL,'A',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "snp_lpi_step_log" VALUES(5,3,1,'2027-01-04 04:17:03.840385','2027-01-04 04:17:03.862141',0.0175173282623291,'D','0',NULL,NULL,6,1,1,0,0,0,NULL);
INSERT INTO "snp_lpi_step_log" VALUES(5,3,2,'2027-01-04 04:17:04.507661','2027-01-04 04:17:04.507661',NULL,'A',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "snp_lpi_step_log" VALUES(5,4,1,'2027-01-04 04:17:03.847453','2027-01-04 04:17:03.855305',4.896640777587890625e-03,'E','7000','ODI-1217: Session FAIL (7) fails with return code 7000.
ODI-1226: Step Boom fails after 1 attempt(s).
Caused By: It broke',NULL,7,0,0,0,0,0,1);
INSERT INTO "snp_lpi_step_log" VALUES(5,4,2,'2027-01-04 04:17:04.507661','2027-01-04 04:17:04.507661',NULL,'A',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "snp_lpi_step_log" VALUES(5,6,1,'2027-01-04 04:17:03.864269','2027-01-04 04:17:03.865389',6.873607635498046875e-04,'E','7000','ODI-1217: Session FAIL (8) fails with return code 7000.
ODI-1226: Step Boom fails after 1 attempt(s).
Caused By: It broke',NULL,8,0,0,0,0,0,NULL);
INSERT INTO "snp_lpi_step_log" VALUES(5,6,2,'2027-01-04 04:17:04.508492','2027-01-04 04:17:04.508492',NULL,'A',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "snp_lpi_step_log" VALUES(5,7,2,'2027-01-04 04:17:04.508736','2027-01-04 04:17:04.584630',7.5893402099609375e-02,'E','1','ODI-1519: Serial step "Case TRACED (InternalID:7)" failed because child step "When > 0 (InternalID:8)" is in error.
ODI-1519: Serial step "When > 0 (InternalID:8)" failed because child step "EVERY_KIND (InternalID:9)" is in error.
ODI-1217: Session EVERY_KIND (11) fails with return code 1.
ODI-1226: Step Call fails after 1 attempt(s).
Caused By: OperationalError: no such table: mended
It came from the called session FLAKY (12).',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "snp_lpi_step_log" VALUES(5,8,2,'2027-01-04 04:17:04.511776','2027-01-04 04:17:04.583492',0.0717158317565918,'E','1','ODI-1519: Serial step "When > 0 (InternalID:8)" failed because child step "EVERY_KIND (InternalID:9)" is in error.
ODI-1217: Session EVERY_KIND (11) fails with return code 1.
ODI-1226: Step Call fails after 1 attempt(s).
Caused By: OperationalError: no such table: mended
It came from the called session FLAKY (12).',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "snp_lpi_step_log" VALUES(5,9,2,'2027-01-04 04:17:04.512705','2027-01-04 04:17:04.582318',6.56015872955322265625e-02,'E','1','ODI-1217: Session EVERY_KIND (11) fails with return code 1.
ODI-1226: Step Call fails after 1 attempt(s).
Caused By: OperationalError: no such table: mended
It came from the called session FLAKY (12).',NULL,11,5,5,0,0,0,NULL);
INSERT INTO "snp_lpi_step_log" VALUES(14,1,1,'2027-01-04 04:17:05.217738','2027-01-04 04:17:05.237024',1.92854404449462890625e-02,'E','1','ODI-1519: Serial step "root_step (InternalID:1)" failed because child step "FLAKY (InternalID:2)" is in error.
ODI-1217: Session FLAKY (15) fails with return code 1.
ODI-1226: Step Tasks fails after 1 attempt(s).
ODI-1228: Task insert into mended values (1) fails on the target connection dw.
Caused By: OperationalError: no such table: mended',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "snp_lpi_step_log" VALUES(14,2,1,'2027-01-04 04:17:05.220231','2027-01-04 04:17:05.234535',1.0079860687255859375e-02,'E','1','ODI-1217: Session FLAKY (15) fails with return code 1.
ODI-1226: Step Tasks fails after 1 attempt(s).
ODI-1228: Task insert into mended values (1) fails on the target connection dw.
Caused By: OperationalError: no such table: mended',NULL,15,1,1,0,0,0,NULL);
INSERT INTO "snp_lpi_step_log" VALUES(18,1,1,'2027-01-04 04:17:08.237529',NULL,NULL,'R',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "snp_lpi_step_log" VALUES(18,2,1,'2027-01-04 04:17:08.239834','2027-01-04 04:17:08.252839',9.12761688232421875e-03,'D','0',NULL,NULL,19,1,1,0,0,0,NULL);
INSERT INTO "snp_lpi_step_log" VALUES(18,3,1,'2027-01-04 04:17:08.261055',NULL,NULL,'R',NULL,NULL,NULL,20,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE snp_lpi_var_log (
	i_lp_inst INTEGER NOT NULL, 
	i_lp_step INTEGER NOT NULL, 
	nb_run INTEGER NOT NULL, 
	var_name TEXT NOT NULL, 
	start_date DATETIME, 
	var_value TEXT, 
	PRIMARY KEY (i_lp_inst, i_lp_step, nb_run, var_name)
);
INSERT INTO "snp_lpi_var_log" VALUES(5,7,2,'TRACED','2027-01-04 04:17:04.510917','3');
CREATE TABLE snp_sb (
	sb_no INTEGER NOT NULL, 
	scen_name TEXT, 
	scen_version TEXT, 
	PRIMARY KEY (sb_no)
);
INSERT INTO "snp_sb" VALUES(166426187016413824,'DIM_NAME','001');
INSERT INTO "snp_sb" VALUES(200396827542440254,'FLAKY','001');
INSERT INTO "snp_sb" VALUES(362243126961030422,'FAIL','001');
INSERT INTO "snp_sb" VALUES(647014410067131929,'SLOW','001');
INSERT INTO "snp_sb" VALUES(705666974092973124,'EVERY_KIND','001');
INSERT INTO "snp_sb" VALUES(717781271471241966,'HOLD','001');
INSERT INTO "snp_sb" VALUES(893046649125873948,'FACT_NAME','001');
INSERT INTO "snp_sb" VALUES(1054692866321544308,'A','001');
CREATE TABLE snp_sb_step (
	sb_no INTEGER NOT NULL, 
	nno INTEGER NOT NULL, 
	step_name TEXT, 
	step_type TEXT, 
	lw_digest TEXT, 
	PRIMARY KEY (sb_no, nno)
);
INSERT INTO "snp_sb_step" VALUES(1054692866321544308,0,'Step 1','T','df3e2d683b9ba2260eab58b078427660');
INSERT INTO "snp_sb_step" VALUES(166426187016413824,0,'Load','F','ffa4f2c48c08c251a7d3ef0cf10a7021');
INSERT INTO "snp_sb_step" VALUES(893046649125873948,0,'Load','F','f4d4c4c0c0c0e244b8a1e01b1e42698e');
INSERT INTO "snp_sb_step" VALUES(362243126961030422,0,'Boom','SE','cec6b8a94b8c7223cccacf9acbf42e0e');
INSERT INTO "snp_sb_step" VALUES(705666974092973124,0,'Sql','T','2f6ae8e0d8c82e79d78223a1ddd44eac');
INSERT INTO "snp_sb_step" VALUES(705666974092973124,1,'File','T','2f7001415f721a808f9023c8925858be');
INSERT INTO "snp_sb_step" VALUES(705666974092973124,2,'Copy','F','747f7dee43b491344f65f879cbe0fa2c');
INSERT INTO "snp_sb_step" VALUES(705666974092973124,3,'Command','OE','f66a6de595dd65ad047e0a5e78e646ed');
INSERT INTO "snp_sb_step" VALUES(705666974092973124,4,'Python','T','2bf5e47c8b193d58c9ef80958abc28c3');
INSERT INTO "snp_sb_step" VALUES(705666974092973124,5,'Set','VS','9a1c35f294cadc4e9239a414cc5fd2ed');
INSERT INTO "snp_sb_step" VALUES(705666974092973124,6,'Refresh','V','19a8e53c6ebb60ca8bc91afa37bef512');
INSERT INTO "snp_sb_step" VALUES(705666974092973124,7,'Evaluate','VE','b5bc8167d6c17dd432b948c99a2a9a88');
INSERT INTO "snp_sb_step" VALUES(705666974092973124,8,'Mail','SE','0446c8f0e1ac1e02c4d502acae6afd87');
INSERT INTO "snp_sb_step" VALUES(705666974092973124,9,'Http','SE','2c51a54398b5dd0b73d5a80446c5207a');
INSERT INTO "snp_sb_step" VALUES(705666974092973124,10,'Raise','SE','41f0639acc93e032aad282dd443213b1');
INSERT INTO "snp_sb_step" VALUES(705666974092973124,11,'Call','SE','792d7bbac97fc31af2a5dd0d4ba1e47e');
INSERT INTO "snp_sb_step" VALUES(705666974092973124,12,'End','T','061994fd446273001dff198472c5d284');
INSERT INTO "snp_sb_step" VALUES(200396827542440254,0,'Tasks','T','1102207ee503221381cd0f3c9df6fc1b');
INSERT INTO "snp_sb_step" VALUES(647014410067131929,0,'Count','T','a9c48c31e215bc8405957e96269fa8c6');
INSERT INTO "snp_sb_step" VALUES(717781271471241966,0,'Before','T','651a3be67bf44c3d65365bb618d3dd89');
INSERT INTO "snp_sb_step" VALUES(717781271471241966,1,'Wait','OE','9c3505fe053c0090040741821a105e55');
INSERT INTO "snp_sb_step" VALUES(717781271471241966,2,'After','T','8f4f7da7b8af1358fe9d5b1eec45de2b');
CREATE TABLE snp_sb_task (
	sb_no INTEGER NOT NULL, 
	nno INTEGER NOT NULL, 
	scen_task_no INTEGER NOT NULL, 
	task_name1 TEXT, 
	task_name2 TEXT, 
	task_name3 TEXT, 
	def_txt TEXT, 
	PRIMARY KEY (sb_no, nno, scen_task_no)
);
INSERT INTO "snp_sb_task" VALUES(1054692866321544308,0,1,'insert into trace values (''A'', :DAY)',NULL,NULL,'insert into trace values (''A'', :DAY)');
INSERT INTO "snp_sb_task" VALUES(166426187016413824,0,1,'load',NULL,NULL,'');
INSERT INTO "snp_sb_task" VALUES(893046649125873948,0,1,'load',NULL,NULL,'');
INSERT INTO "snp_sb_task" VALUES(362243126961030422,0,1,'raise',NULL,NULL,'');
INSERT INTO "snp_sb_task" VALUES(705666974092973124,0,1,'insert into trace values (''sql'', null)',NULL,NULL,'insert into trace values (''sql'', null)');
INSERT INTO "snp_sb_task" VALUES(705666974092973124,1,1,'insert into trace values (''file'', null)',NULL,NULL,'insert into trace values (''file'', null)');
INSERT INTO "snp_sb_task" VALUES(705666974092973124,2,1,'copy',NULL,NULL,'');
INSERT INTO "snp_sb_task" VALUES(705666974092973124,3,1,'command',NULL,NULL,'');
INSERT INTO "snp_sb_task" VALUES(705666974092973124,4,1,'python',NULL,NULL,'');
INSERT INTO "snp_sb_task" VALUES(705666974092973124,5,1,'set',NULL,NULL,'');
INSERT INTO "snp_sb_task" VALUES(705666974092973124,6,1,'refresh',NULL,NULL,'');
INSERT INTO "snp_sb_task" VALUES(705666974092973124,7,1,'evaluate',NULL,NULL,'');
INSERT INTO "snp_sb_task" VALUES(705666974092973124,8,1,'mail',NULL,NULL,'');
INSERT INTO "snp_sb_task" VALUES(705666974092973124,9,1,'http',NULL,NULL,'');
INSERT INTO "snp_sb_task" VALUES(705666974092973124,10,1,'raise',NULL,NULL,'');
INSERT INTO "snp_sb_task" VALUES(705666974092973124,11,1,'call',NULL,NULL,'');
INSERT INTO "snp_sb_task" VALUES(705666974092973124,12,1,'insert into trace values (''N'', :N)',NULL,NULL,'insert into trace values (''N'', :N)');
INSERT INTO "snp_sb_task" VALUES(200396827542440254,0,1,'insert into trace values (''before'', null)',NULL,NULL,'insert into trace values (''before'', null)');
INSERT INTO "snp_sb_task" VALUES(200396827542440254,0,2,'insert into mended values (1)',NULL,NULL,'insert into mended values (1)');
INSERT INTO "snp_sb_task" VALUES(200396827542440254,0,3,'insert into trace values (''after'', null)',NULL,NULL,'insert into trace values (''after'', null)');
INSERT INTO "snp_sb_task" VALUES(647014410067131929,0,1,'insert into trace with recursive n(i) as (select 1 union all',NULL,NULL,'insert into trace with recursive n(i) as (select 1 union all select i + 1 from n)
select ''slow'', max(i) from (select i from n limit (select max(x) from size))');
INSERT INTO "snp_sb_task" VALUES(717781271471241966,0,1,'insert into trace values (''held'', null)',NULL,NULL,'insert into trace values (''held'', null)');
INSERT INTO "snp_sb_task" VALUES(717781271471241966,1,1,'command',NULL,NULL,'');
INSERT INTO "snp_sb_task" VALUES(717781271471241966,2,1,'insert into trace values (''released'', null)',NULL,NULL,'insert into trace values (''released'', null)');
CREATE TABLE snp_sess_task_log (
	sess_no INTEGER NOT NULL, 
	nno INTEGER NOT NULL, 
	nb_run INTEGER NOT NULL, 
	scen_task_no INTEGER NOT NULL, 
	sb_no BIGINT, 
	task_beg DATETIME, 
	task_end DATETIME, 
	task_dur DOUBLE, 
	task_status TEXT, 
	task_rc TEXT, 
	error_message TEXT, 
	def_conn_name TEXT, 
	execution_summary TEXT, 
	nb_row BIGINT, 
	nb_ins BIGINT, 
	nb_upd BIGINT, 
	nb_del BIGINT, 
	nb_err BIGINT, 
	PRIMARY KEY (sess_no, nno, nb_run, scen_task_no)
)
 WITHOUT ROWID

;
INSERT INTO "snp_sess_task_log" VALUES(2,0,1,1,1054692866321544308,'2027-01-04 04:17:03.148333','2027-01-04 04:17:03.155975',7.6420307159423828125e-03,'D','0',NULL,'dw',NULL,1,1,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(3,0,1,1,166426187016413824,'2027-01-04 04:17:03.162955','2027-01-04 04:17:03.175465',1.25095844268798828125e-02,'D','0',NULL,'dw',NULL,1,1,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(4,0,1,1,893046649125873948,'2027-01-04 04:17:03.177754','2027-01-04 04:17:03.184135',6.381511688232421875e-03,'D','0',NULL,'dw',NULL,1,1,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(6,0,1,1,1054692866321544308,'2027-01-04 04:17:03.845651','2027-01-04 04:17:03.862004',1.63528919219970703125e-02,'D','0',NULL,'dw',NULL,1,1,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(7,0,1,1,362243126961030422,'2027-01-04 04:17:03.851213','2027-01-04 04:17:03.855236',4.023075103759765625e-03,'E','7000','It broke',NULL,NULL,0,0,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(8,0,1,1,362243126961030422,'2027-01-04 04:17:03.864883','2027-01-04 04:17:03.865338',4.551410675048828125e-04,'E','7000','It broke',NULL,NULL,0,0,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(9,0,1,1,1054692866321544308,'2027-01-04 04:17:03.869098','2027-01-04 04:17:03.870959',1.8603801727294921875e-03,'D','0',NULL,'dw',NULL,1,1,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(11,0,1,1,705666974092973124,'2027-01-04 04:17:04.525266','2027-01-04 04:17:04.533013',7.74669647216796875e-03,'D','0',NULL,'dw',NULL,1,1,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(11,1,1,1,705666974092973124,'2027-01-04 04:17:04.533086','2027-01-04 04:17:04.537853',4.7667026519775390625e-03,'D','0',NULL,'dw',NULL,1,1,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(11,2,1,1,705666974092973124,'2027-01-04 04:17:04.537913','2027-01-04 04:17:04.541328',3.4148693084716796875e-03,'D','0',NULL,'dw',NULL,1,1,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(11,3,1,1,705666974092973124,'2027-01-04 04:17:04.541394','2027-01-04 04:17:04.544623',3.22818756103515625e-03,'D','0',NULL,NULL,'***',0,0,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(11,4,1,1,705666974092973124,'2027-01-04 04:17:04.544682','2027-01-04 04:17:04.572448',2.7765750885009765625e-02,'D','0',NULL,NULL,NULL,2,2,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(11,5,1,1,705666974092973124,'2027-01-04 04:17:04.572538','2027-01-04 04:17:04.575233',2.694606781005859375e-03,'D','0',NULL,NULL,NULL,0,0,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(11,6,1,1,705666974092973124,'2027-01-04 04:17:04.575290','2027-01-04 04:17:04.576124',8.337497711181640625e-04,'D','0',NULL,NULL,NULL,0,0,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(11,7,1,1,705666974092973124,'2027-01-04 04:17:04.576170','2027-01-04 04:17:04.577092',9.21726226806640625e-04,'D','0',NULL,NULL,NULL,0,0,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(11,11,1,1,705666974092973124,'2027-01-04 04:17:04.577136','2027-01-04 04:17:04.582098',0.00496220588684082,'E','1','OperationalError: no such table: mended
It came from the called session FLAKY (12).',NULL,NULL,0,0,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(12,0,1,1,200396827542440254,'2027-01-04 04:17:04.578644','2027-01-04 04:17:04.580205',1.5609264373779296875e-03,'D','0',NULL,'dw',NULL,1,1,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(12,0,1,2,200396827542440254,'2027-01-04 04:17:04.580218','2027-01-04 04:17:04.580922',7.040500640869140625e-04,'E','1','OperationalError: no such table: mended','dw','Rolled back.',0,0,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(13,0,1,1,1054692866321544308,'2027-01-04 04:17:04.590025','2027-01-04 04:17:04.591928',1.9037723541259765625e-03,'D','0',NULL,'dw',NULL,1,1,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(17,0,1,1,647014410067131929,'2027-01-04 04:17:06.513885','2027-01-04 04:17:07.037434',NULL,'E',NULL,'LW-0002: The process that was running it has died.
It was etl1:5302:cdbfec08.','dw',NULL,0,0,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(19,0,1,1,1054692866321544308,'2027-01-04 04:17:08.245653','2027-01-04 04:17:08.252707',7.0536136627197265625e-03,'D','0',NULL,'dw',NULL,1,1,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(20,0,1,1,717781271471241966,'2027-01-04 04:17:08.261920','2027-01-04 04:17:08.263918',1.9977092742919921875e-03,'D','0',NULL,'dw',NULL,1,1,0,0,0);
INSERT INTO "snp_sess_task_log" VALUES(20,1,1,1,717781271471241966,'2027-01-04 04:17:08.263977',NULL,NULL,'R',NULL,NULL,NULL,NULL,0,0,0,0,0);
CREATE TABLE snp_session (
	sess_no INTEGER NOT NULL, 
	global_id TEXT, 
	sess_name TEXT, 
	scen_name TEXT, 
	scen_version TEXT, 
	context_code TEXT, 
	agent_name TEXT, 
	user_name TEXT, 
	sess_keywords TEXT, 
	sess_status TEXT, 
	sess_rc TEXT, 
	error_message TEXT, 
	startup_variables TEXT, 
	parent_sess_no BIGINT, 
	sb_no BIGINT, 
	nb_run BIGINT, 
	log_level BIGINT, 
	sess_beg DATETIME, 
	sess_end DATETIME, 
	first_date DATETIME, 
	last_date DATETIME, 
	sess_dur DOUBLE, 
	nb_row BIGINT, 
	nb_ins BIGINT, 
	nb_upd BIGINT, 
	nb_del BIGINT, 
	nb_err BIGINT, 
	lw_worker TEXT, 
	lw_process TEXT, 
	lw_entity TEXT, 
	lw_folder TEXT, 
	lw_root BIGINT, 
	lw_ticket BIGINT, 
	lw_order TEXT, 
	lw_progress TEXT, 
	lw_in_doubt BOOLEAN, 
	PRIMARY KEY (sess_no)
);
INSERT INTO "snp_session" VALUES(2,'53e362ba-7a74-404a-905e-8bdeac493c21','A','A','001','GLOBAL','default','loadwatch','finance','D','0',NULL,'DAY=2027-01-01
N=0',NULL,1054692866321544308,1,5,'2027-01-04 04:17:03.143062','2027-01-04 04:17:03.156119','2027-01-04 04:17:03.143062','2027-01-04 04:17:03.156226',8.9147090911865234375e-03,1,1,0,0,0,'etl1:5142:253f3ace',NULL,NULL,'',1,2,'{"scenario":"A","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-04T04:17:03","id":1,"number":1,"plan":"SCHEDULED"},"variables":{"values":{"DAY":"2027-01-01","N":"0"},"withheld":[]},"keywords":["finance"],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}','{"after":["Step 1","ok"],"step":null,"committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":1,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}',0);
INSERT INTO "snp_session" VALUES(3,'f2076a5d-b59f-4e75-a36f-504020399e30','DIM_NAME','DIM_NAME','001','GLOBAL','default','loadwatch','finance','D','0',NULL,'DAY=2027-01-01
N=0',NULL,166426187016413824,1,5,'2027-01-04 04:17:03.160064','2027-01-04 04:17:03.175623','2027-01-04 04:17:03.160064','2027-01-04 04:17:03.175732',1.51093006134033203125e-02,1,1,0,0,0,'etl1:5142:253f3ace',NULL,NULL,'RETAIL/COMMERCIAL/NAMES',1,3,'{"scenario":"DIM_NAME","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-04T04:17:03","id":1,"number":1,"plan":"SCHEDULED"},"variables":{"values":{"DAY":"2027-01-01","N":"0"},"withheld":[]},"keywords":["finance"],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}','{"after":["Load","ok"],"step":null,"committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":1,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}',0);
INSERT INTO "snp_session" VALUES(4,'565222fe-f52b-4449-810d-ae7635bdf80d','FACT_NAME','FACT_NAME','001','GLOBAL','default','loadwatch','finance','D','0',NULL,'DAY=2027-01-01
N=0',NULL,893046649125873948,1,5,'2027-01-04 04:17:03.176763','2027-01-04 04:17:03.184277','2027-01-04 04:17:03.176763','2027-01-04 04:17:03.184364',6.7307949066162109375e-03,1,1,0,0,0,'etl1:5142:253f3ace',NULL,NULL,'RETAIL/COMMERCIAL/NAMES',1,4,'{"scenario":"FACT_NAME","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-04T04:17:03","id":1,"number":1,"plan":"SCHEDULED"},"variables":{"values":{"DAY":"2027-01-01","N":"0"},"withheld":[]},"keywords":["finance"],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}','{"after":["Load","ok"],"step":null,"committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":1,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}',0);
INSERT INTO "snp_session" VALUES(6,'50f3d7a5-8ec1-4441-8fdd-ed20db94e322','A','A','001','GLOBAL','default','loadwatch',NULL,'D','0',NULL,'DAY=2027-01-02
N=0
KEY=***',NULL,1054692866321544308,1,5,'2027-01-04 04:17:03.840385','2027-01-04 04:17:03.862141','2027-01-04 04:17:03.840385','2027-01-04 04:17:03.862269',0.0175173282623291,1,1,0,0,0,'etl1:5221:0bb432e7',NULL,NULL,'',5,6,'{"scenario":"A","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-02T00:00:00","id":5,"number":1,"plan":"BROKEN"},"variables":{"values":{"DAY":"2027-01-02","N":"0"},"withheld":["KEY"]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}','{"after":["Step 1","ok"],"step":null,"committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":1,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}',0);
INSERT INTO "snp_session" VALUES(7,'16965fd6-4e1c-45b9-998b-e9171719a20e','FAIL','FAIL','001','GLOBAL','default','loadwatch',NULL,'E','7000','ODI-1217: Session FAIL (7) fails with return code 7000.
ODI-1226: Step Boom fails after 1 attempt(s).
Caused By: It broke','DAY=2027-01-02
N=0
KEY=***',NULL,362243126961030422,1,5,'2027-01-04 04:17:03.847453','2027-01-04 04:17:03.855305','2027-01-04 04:17:03.847453','2027-01-04 04:17:03.857393',4.896640777587890625e-03,0,0,0,0,0,'etl1:5221:0bb432e7',NULL,NULL,'',5,7,'{"scenario":"FAIL","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-02T00:00:00","id":5,"number":1,"plan":"BROKEN"},"variables":{"values":{"DAY":"2027-01-02","N":"0"},"withheld":["KEY"]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}','{"after":null,"step":"Boom","committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":0,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}',0);
INSERT INTO "snp_session" VALUES(8,'d8f87630-8189-4a6e-9124-22e7d202b371','FAIL','FAIL','001','GLOBAL','default','loadwatch',NULL,'E','7000','ODI-1217: Session FAIL (8) fails with return code 7000.
ODI-1226: Step Boom fails after 1 attempt(s).
Caused By: It broke','DAY=2027-01-02
N=0
KEY=***',NULL,362243126961030422,1,5,'2027-01-04 04:17:03.864269','2027-01-04 04:17:03.865389','2027-01-04 04:17:03.864269','2027-01-04 04:17:03.865448',6.873607635498046875e-04,0,0,0,0,0,'etl1:5221:0bb432e7',NULL,NULL,'',5,8,'{"scenario":"FAIL","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-02T00:00:00","id":5,"number":1,"plan":"BROKEN"},"variables":{"values":{"DAY":"2027-01-02","N":"0"},"withheld":["KEY"]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}','{"after":null,"step":"Boom","committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":0,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}',0);
INSERT INTO "snp_session" VALUES(9,'11195fe8-5db5-49d7-9e0d-f0c20c3b6673','A','A','001','GLOBAL','default','loadwatch',NULL,'D','0',NULL,'DAY=2027-01-02
N=0
KEY=***',NULL,1054692866321544308,1,5,'2027-01-04 04:17:03.867909','2027-01-04 04:17:03.871074','2027-01-04 04:17:03.867909','2027-01-04 04:17:03.871148',0.002166748046875,1,1,0,0,0,'etl1:5221:0bb432e7',NULL,NULL,'',5,9,'{"scenario":"A","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-02T00:00:00","id":5,"number":1,"plan":"BROKEN"},"variables":{"values":{"DAY":"2027-01-02","N":"0"},"withheld":["KEY"]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":"Completed","session_no":8,"session_name":"FAIL","message":"ODI-1217: Session FAIL (8) fails with return code 7000.\nODI-1226: Step Boom fails after 1 attempt(s).\nCaused By: It broke","cause":"It broke"},"parent":null,"priority":0}','{"after":["Step 1","ok"],"step":null,"committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":1,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}',0);
INSERT INTO "snp_session" VALUES(11,'57406275-e4bb-43be-90e6-175cf85847e1','EVERY_KIND','EVERY_KIND','001','GLOBAL','default','loadwatch',NULL,'E','1','ODI-1217: Session EVERY_KIND (11) fails with return code 1.
ODI-1226: Step Call fails after 1 attempt(s).
Caused By: OperationalError: no such table: mended
It came from the called session FLAKY (12).','DAY=2027-01-02
N=0
TRACED=3
KEY=***',NULL,705666974092973124,1,5,'2027-01-04 04:17:04.512705','2027-01-04 04:17:04.582318','2027-01-04 04:17:04.512705','2027-01-04 04:17:04.582434',6.56015872955322265625e-02,5,5,0,0,0,'etl1:5227:d5af1023',NULL,NULL,'',5,11,'{"scenario":"EVERY_KIND","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-02T00:00:00","id":5,"number":2,"plan":"BROKEN"},"variables":{"values":{"DAY":"2027-01-02","N":"0","TRACED":"3"},"withheld":["KEY"]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}','{"after":["Evaluate","ok"],"step":"Call","committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":5,"updates":0,"deletes":0,"errors":0},"variables":{"values":{"N":"5","TRACED":"6"},"withheld":[]},"child":12,"executions":9,"finished":{"Sql":{"position":0,"digest":"2f6ae8e0d8c82e79d78223a1ddd44eac","counts":{"inserts":1,"updates":0,"deletes":0,"errors":0}},"File":{"position":1,"digest":"2f7001415f721a808f9023c8925858be","counts":{"inserts":1,"updates":0,"deletes":0,"errors":0}},"Copy":{"position":2,"digest":"747f7dee43b491344f65f879cbe0fa2c","counts":{"inserts":1,"updates":0,"deletes":0,"errors":0}},"Command":{"position":3,"digest":"f66a6de595dd65ad047e0a5e78e646ed","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"Python":{"position":4,"digest":"2bf5e47c8b193d58c9ef80958abc28c3","counts":{"inserts":2,"updates":0,"deletes":0,"errors":0}},"Set":{"position":5,"digest":"9a1c35f294cadc4e9239a414cc5fd2ed","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"Refresh":{"position":6,"digest":"19a8e53c6ebb60ca8bc91afa37bef512","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"Evaluate":{"position":7,"digest":"b5bc8167d6c17dd432b948c99a2a9a88","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}}}}',0);
INSERT INTO "snp_session" VALUES(12,'9f1955ee-2c6c-4551-8e18-d3fe33f7c204','FLAKY','FLAKY','001','GLOBAL','default','loadwatch',NULL,'E','1','ODI-1217: Session FLAKY (12) fails with return code 1.
ODI-1226: Step Tasks fails after 1 attempt(s).
ODI-1228: Task insert into mended values (1) fails on the target connection dw.
Caused By: OperationalError: no such table: mended',NULL,11,200396827542440254,1,5,'2027-01-04 04:17:04.577839','2027-01-04 04:17:04.580985','2027-01-04 04:17:04.577839','2027-01-04 04:17:04.581051',2.493381500244140625e-03,1,1,0,0,0,'etl1:5227:d5af1023',NULL,NULL,'',5,12,'{"scenario":"FLAKY","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-02T00:00:00","id":5,"number":2,"plan":"BROKEN"},"variables":{"values":{},"withheld":[]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":11,"priority":0}','{"after":null,"step":"Tasks","committed":{"tasks":1,"digest":"46771e262819966b585739ca00e7697e","counts":{"inserts":1,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":0,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}',0);
INSERT INTO "snp_session" VALUES(13,'30c606c3-f258-4353-9b7d-ab43bca60450','A','A','001','GLOBAL','default','loadwatch',NULL,'D','0',NULL,'DAY=2027-01-02
N=0
KEY=***',NULL,1054692866321544308,1,5,'2027-01-04 04:17:04.588718','2027-01-04 04:17:04.592031','2027-01-04 04:17:04.588718','2027-01-04 04:17:04.592101',2.2633075714111328125e-03,1,1,0,0,0,'etl1:5227:d5af1023',NULL,NULL,'',5,13,'{"scenario":"A","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-02T00:00:00","id":5,"number":2,"plan":"BROKEN"},"variables":{"values":{"DAY":"2027-01-02","N":"0"},"withheld":["KEY"]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":"EVERY_KIND","session_no":11,"session_name":"EVERY_KIND","message":"ODI-1217: Session EVERY_KIND (11) fails with return code 1.\nODI-1226: Step Call fails after 1 attempt(s).\nCaused By: OperationalError: no such table: mended\nIt came from the called session FLAKY (12).","cause":"OperationalError: no such table: mended\nIt came from the called session FLAKY (12)."},"parent":null,"priority":0}','{"after":["Step 1","ok"],"step":null,"committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":1,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}',0);
INSERT INTO "snp_session" VALUES(17,'a5d51cca-a43c-4e26-8cda-38322e9c077c','SLOW','SLOW','001','GLOBAL','default','loadwatch',NULL,'E','7000','ODI-1217: Session SLOW (17) fails with return code 7000.
ODI-1226: Step Count fails after 1 attempt(s).
Caused By: LW-0002: The process that was running it has died.
It was etl1:5302:cdbfec08.
Step Count is in doubt: it was committing, and may or may not have taken effect.','DAY=2027-01-01
N=0',NULL,647014410067131929,1,5,'2027-01-04 04:17:06.508214','2027-01-04 04:17:07.037434','2027-01-04 04:17:06.508214','2027-01-04 04:17:07.037434',5.33272027969360351563e-01,0,0,0,0,0,'etl1:5302:cdbfec08',NULL,NULL,'',17,17,'{"scenario":"SLOW","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-04T04:17:06","id":17,"number":1,"plan":null},"variables":{"values":{"DAY":"2027-01-01","N":"0"},"withheld":[]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}','{"after":null,"step":"Count","committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":{"tasks":1,"digest":"7958e46d0fa28b58ed03885bca13d0e9","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"counts":{"inserts":0,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}',1);
INSERT INTO "snp_session" VALUES(19,'823b0b5e-9c3c-4461-8744-bdaf4700e7a5','A','A','001','GLOBAL','default','loadwatch',NULL,'D','0',NULL,'DAY=2027-01-01
N=0',NULL,1054692866321544308,1,5,'2027-01-04 04:17:08.239834','2027-01-04 04:17:08.252839','2027-01-04 04:17:08.239834','2027-01-04 04:17:08.252919',9.12761688232421875e-03,1,1,0,0,0,'etl1:5309:95c23fad',NULL,NULL,'',18,19,'{"scenario":"A","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-04T04:17:08","id":18,"number":1,"plan":"RUNNING"},"variables":{"values":{"DAY":"2027-01-01","N":"0"},"withheld":[]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}','{"after":["Step 1","ok"],"step":null,"committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":1,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":1,"finished":{}}',0);
INSERT INTO "snp_session" VALUES(20,'03033b19-98b4-4c92-a3b2-86e9e85ca5f5','HOLD','HOLD','001','GLOBAL','default','loadwatch',NULL,'R',NULL,NULL,'DAY=2027-01-01
N=0',NULL,717781271471241966,1,5,'2027-01-04 04:17:08.261055',NULL,'2027-01-04 04:17:08.256515','2027-01-04 04:17:08.264047',NULL,1,1,0,0,0,'etl1:5309:95c23fad',NULL,NULL,'',18,20,'{"scenario":"HOLD","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-04T04:17:08","id":18,"number":1,"plan":"RUNNING"},"variables":{"values":{"DAY":"2027-01-01","N":"0"},"withheld":[]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}','{"after":["Before","ok"],"step":"Wait","committed":{"tasks":0,"digest":"","counts":{"inserts":0,"updates":0,"deletes":0,"errors":0}},"committing":null,"counts":{"inserts":1,"updates":0,"deletes":0,"errors":0},"variables":{"values":{},"withheld":[]},"child":null,"executions":2,"finished":{}}',0);
INSERT INTO "snp_session" VALUES(21,'08ff53f2-87b1-4a26-850b-1fd88c50dcb9','HOLD','HOLD','001','GLOBAL','default','loadwatch',NULL,'W',NULL,NULL,'DAY=2027-01-01
N=0',NULL,NULL,1,5,'2027-01-04 04:17:08.805511',NULL,'2027-01-04 04:17:08.805511','2027-01-04 04:17:08.805511',NULL,0,0,0,0,0,'etl1:5314:a35ba2fd',NULL,NULL,'',21,21,'{"scenario":"HOLD","version":"001","context":"GLOBAL","agent":"default","run":{"context":"GLOBAL","due":"2027-01-04T04:17:08","id":21,"number":1,"plan":null},"variables":{"values":{"DAY":"2027-01-01","N":"0"},"withheld":[]},"keywords":[],"logging":{"sessions":"always","steps":"by_scenario","level":5},"failure":{"step":null,"session_no":null,"session_name":null,"message":null,"cause":null},"parent":null,"priority":0}',NULL,NULL);
CREATE TABLE snp_step_log (
	sess_no INTEGER NOT NULL, 
	nno INTEGER NOT NULL, 
	nb_run INTEGER NOT NULL, 
	sb_no BIGINT, 
	execution_order BIGINT, 
	step_beg DATETIME, 
	step_end DATETIME, 
	step_dur DOUBLE, 
	step_status TEXT, 
	step_rc TEXT, 
	error_message TEXT, 
	nb_row BIGINT, 
	nb_ins BIGINT, 
	nb_upd BIGINT, 
	nb_del BIGINT, 
	nb_err BIGINT, 
	PRIMARY KEY (sess_no, nno, nb_run)
)
 WITHOUT ROWID

;
INSERT INTO "snp_step_log" VALUES(2,0,1,1054692866321544308,1,'2027-01-04 04:17:03.148307','2027-01-04 04:17:03.156000',7.69329071044921875e-03,'D','0',NULL,1,1,0,0,0);
INSERT INTO "snp_step_log" VALUES(3,0,1,166426187016413824,1,'2027-01-04 04:17:03.162931','2027-01-04 04:17:03.175485',1.2554168701171875e-02,'D','0',NULL,1,1,0,0,0);
INSERT INTO "snp_step_log" VALUES(4,0,1,893046649125873948,1,'2027-01-04 04:17:03.177734','2027-01-04 04:17:03.184156',6.422519683837890625e-03,'D','0',NULL,1,1,0,0,0);
INSERT INTO "snp_step_log" VALUES(6,0,1,1054692866321544308,1,'2027-01-04 04:17:03.845625','2027-01-04 04:17:03.862025',1.63996219635009765625e-02,'D','0',NULL,1,1,0,0,0);
INSERT INTO "snp_step_log" VALUES(7,0,1,362243126961030422,1,'2027-01-04 04:17:03.851192','2027-01-04 04:17:03.855268',4.0752887725830078125e-03,'E','7000','ODI-1226: Step Boom fails after 1 attempt(s).
Caused By: It broke',0,0,0,0,0);
INSERT INTO "snp_step_log" VALUES(8,0,1,362243126961030422,1,'2027-01-04 04:17:03.864863','2027-01-04 04:17:03.865361',4.975795745849609375e-04,'E','7000','ODI-1226: Step Boom fails after 1 attempt(s).
Caused By: It broke',0,0,0,0,0);
INSERT INTO "snp_step_log" VALUES(9,0,1,1054692866321544308,1,'2027-01-04 04:17:03.869078','2027-01-04 04:17:03.870980',1.9018650054931640625e-03,'D','0',NULL,1,1,0,0,0);
INSERT INTO "snp_step_log" VALUES(11,0,1,705666974092973124,1,'2027-01-04 04:17:04.525237','2027-01-04 04:17:04.533032',7.7946186065673828125e-03,'D','0',NULL,1,1,0,0,0);
INSERT INTO "snp_step_log" VALUES(11,1,1,705666974092973124,2,'2027-01-04 04:17:04.533071','2027-01-04 04:17:04.537871',4.800319671630859375e-03,'D','0',NULL,1,1,0,0,0);
INSERT INTO "snp_step_log" VALUES(11,2,1,705666974092973124,3,'2027-01-04 04:17:04.537902','2027-01-04 04:17:04.541347',3.444671630859375e-03,'D','0',NULL,1,1,0,0,0);
INSERT INTO "snp_step_log" VALUES(11,3,1,705666974092973124,4,'2027-01-04 04:17:04.541380','2027-01-04 04:17:04.544641',3.26061248779296875e-03,'D','0',NULL,0,0,0,0,0);
INSERT INTO "snp_step_log" VALUES(11,4,1,705666974092973124,5,'2027-01-04 04:17:04.544672','2027-01-04 04:17:04.572474',2.78022289276123046875e-02,'D','0',NULL,2,2,0,0,0);
INSERT INTO "snp_step_log" VALUES(11,5,1,705666974092973124,6,'2027-01-04 04:17:04.572524','2027-01-04 04:17:04.575249',2.7248859405517578125e-03,'D','0',NULL,0,0,0,0,0);
INSERT INTO "snp_step_log" VALUES(11,6,1,705666974092973124,7,'2027-01-04 04:17:04.575280','2027-01-04 04:17:04.576135',8.556842803955078125e-04,'D','0',NULL,0,0,0,0,0);
INSERT INTO "snp_step_log" VALUES(11,7,1,705666974092973124,8,'2027-01-04 04:17:04.576160','2027-01-04 04:17:04.577103',0.000942230224609375,'D','0',NULL,0,0,0,0,0);
INSERT INTO "snp_step_log" VALUES(11,11,1,705666974092973124,9,'2027-01-04 04:17:04.577127','2027-01-04 04:17:04.582122',4.9951076507568359375e-03,'E','1','ODI-1226: Step Call fails after 1 attempt(s).
Caused By: OperationalError: no such table: mended
It came from the called session FLAKY (12).',0,0,0,0,0);
INSERT INTO "snp_step_log" VALUES(12,0,1,200396827542440254,1,'2027-01-04 04:17:04.578632','2027-01-04 04:17:04.580950',2.3186206817626953125e-03,'E','1','ODI-1226: Step Tasks fails after 1 attempt(s).
ODI-1228: Task insert into mended values (1) fails on the target connection dw.
Caused By: OperationalError: no such table: mended',1,1,0,0,0);
INSERT INTO "snp_step_log" VALUES(13,0,1,1054692866321544308,1,'2027-01-04 04:17:04.590009','2027-01-04 04:17:04.591944',1.934528350830078125e-03,'D','0',NULL,1,1,0,0,0);
INSERT INTO "snp_step_log" VALUES(17,0,1,647014410067131929,1,'2027-01-04 04:17:06.513858','2027-01-04 04:17:07.037434',NULL,'E',NULL,'LW-0002: The process that was running it has died.
It was etl1:5302:cdbfec08.',0,0,0,0,0);
INSERT INTO "snp_step_log" VALUES(19,0,1,1054692866321544308,1,'2027-01-04 04:17:08.245626','2027-01-04 04:17:08.252725',0.00709843635559082,'D','0',NULL,1,1,0,0,0);
INSERT INTO "snp_step_log" VALUES(20,0,1,717781271471241966,1,'2027-01-04 04:17:08.261896','2027-01-04 04:17:08.263934',2.0372867584228515625e-03,'D','0',NULL,1,1,0,0,0);
INSERT INTO "snp_step_log" VALUES(20,1,1,717781271471241966,2,'2027-01-04 04:17:08.263966',NULL,NULL,'R',NULL,NULL,0,0,0,0,0);
CREATE INDEX idx_lpi_date ON snp_lp_inst (last_date);
CREATE INDEX idx_lpiel_sn ON snp_lpi_exc_log (sess_no);
CREATE INDEX idx_lpi_run ON snp_lpi_run (last_date);
CREATE INDEX lw_run_unfinished ON snp_lpi_run (load_plan_name) WHERE status in ('W', 'R');
CREATE INDEX idx_lpist_sn ON snp_lpi_step_log (sess_no);
CREATE INDEX idx_ses_f_date ON snp_session (first_date);
CREATE INDEX idx_session_date ON snp_session (last_date);
CREATE INDEX lw_session_root ON snp_session (lw_root);
CREATE INDEX lw_session_unfinished ON snp_session (scen_name) WHERE sess_status in ('W', 'Q', 'R');
COMMIT;

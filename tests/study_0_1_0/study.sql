BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('v3.2.0.a');
CREATE TABLE studies (
	study_id INTEGER NOT NULL, 
	study_name VARCHAR(512) NOT NULL, 
	PRIMARY KEY (study_id)
);
INSERT INTO "studies" VALUES(1,'study');
CREATE TABLE study_directions (
	study_direction_id INTEGER NOT NULL, 
	direction VARCHAR(8) NOT NULL, 
	study_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	PRIMARY KEY (study_direction_id), 
	UNIQUE (study_id, objective), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_directions" VALUES(1,'MAXIMIZE',1,0);
CREATE TABLE study_system_attributes (
	study_system_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_system_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
CREATE TABLE study_user_attributes (
	study_user_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_user_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_user_attributes" VALUES(1,1,'soesn','{"format": "1", "optimiser": "ASHA {''reduction_factor'': 2, ''min_epochs'': 1, ''n_epochs'': 4, ''early_stopping_rate'': 0}", "space": "{''learning_rate'': FloatDistribution(high=1.0, log=False, low=0.01, step=None), ''width'': CategoricalDistribution(choices=(1, 2))}", "seed": "0"}');
CREATE TABLE trial_heartbeats (
	trial_heartbeat_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	heartbeat DATETIME NOT NULL, 
	PRIMARY KEY (trial_heartbeat_id), 
	UNIQUE (trial_id), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_intermediate_values (
	trial_intermediate_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	step INTEGER NOT NULL, 
	intermediate_value FLOAT, 
	intermediate_value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_intermediate_value_id), 
	UNIQUE (trial_id, step), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_intermediate_values" VALUES(1,1,1,7.08216990879240393397e-01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(2,2,1,8.3410855277393036733e-01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(3,3,2,1.66821710554786073466e+00,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(4,4,1,1.05959667642063526393e+00,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(5,5,2,2.11919335284127052787e+00,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(6,6,3,3.17879002926190601385e+00,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(7,6,4,4.23838670568254105575e+00,'FINITE');
CREATE TABLE trial_params (
	param_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	param_name VARCHAR(512), 
	param_value FLOAT, 
	distribution_json TEXT, 
	PRIMARY KEY (param_id), 
	UNIQUE (trial_id, param_name), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_params" VALUES(1,1,'learning_rate',7.91783009120759606602e-01,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.01, "high": 1.0, "log": false}}');
INSERT INTO "trial_params" VALUES(2,1,'width',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [1, 2]}}');
INSERT INTO "trial_params" VALUES(3,2,'learning_rate',5.65891447226069654874e-01,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.01, "high": 1.0, "log": false}}');
INSERT INTO "trial_params" VALUES(4,2,'width',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [1, 2]}}');
INSERT INTO "trial_params" VALUES(5,3,'learning_rate',5.65891447226069654874e-01,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.01, "high": 1.0, "log": false}}');
INSERT INTO "trial_params" VALUES(6,3,'width',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [1, 2]}}');
INSERT INTO "trial_params" VALUES(7,4,'learning_rate',1.59596676420635186222e-01,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.01, "high": 1.0, "log": false}}');
INSERT INTO "trial_params" VALUES(8,4,'width',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [1, 2]}}');
INSERT INTO "trial_params" VALUES(9,5,'learning_rate',1.59596676420635186222e-01,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.01, "high": 1.0, "log": false}}');
INSERT INTO "trial_params" VALUES(10,5,'width',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [1, 2]}}');
INSERT INTO "trial_params" VALUES(11,6,'learning_rate',1.59596676420635186222e-01,'{"name": "FloatDistribution", "attributes": {"step": null, "low": 0.01, "high": 1.0, "log": false}}');
INSERT INTO "trial_params" VALUES(12,6,'width',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [1, 2]}}');
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_user_attributes" VALUES(1,1,'configuration','0');
INSERT INTO "trial_user_attributes" VALUES(2,1,'rung','0');
INSERT INTO "trial_user_attributes" VALUES(3,1,'job','"asha-0-0"');
INSERT INTO "trial_user_attributes" VALUES(4,1,'parent','null');
INSERT INTO "trial_user_attributes" VALUES(5,1,'seed','2079797280');
INSERT INTO "trial_user_attributes" VALUES(6,1,'last_accuracy','0.7082169908792404');
INSERT INTO "trial_user_attributes" VALUES(7,1,'last_loss','0.0');
INSERT INTO "trial_user_attributes" VALUES(8,1,'best_accuracy','0.7082169908792404');
INSERT INTO "trial_user_attributes" VALUES(9,1,'best_loss','0.0');
INSERT INTO "trial_user_attributes" VALUES(10,1,'epoch','1');
INSERT INTO "trial_user_attributes" VALUES(11,1,'epochs_spent','1');
INSERT INTO "trial_user_attributes" VALUES(12,2,'configuration','1');
INSERT INTO "trial_user_attributes" VALUES(13,2,'rung','0');
INSERT INTO "trial_user_attributes" VALUES(14,2,'job','"asha-1-0"');
INSERT INTO "trial_user_attributes" VALUES(15,2,'parent','null');
INSERT INTO "trial_user_attributes" VALUES(16,2,'seed','751629401');
INSERT INTO "trial_user_attributes" VALUES(17,2,'last_accuracy','0.8341085527739304');
INSERT INTO "trial_user_attributes" VALUES(18,2,'last_loss','0.0');
INSERT INTO "trial_user_attributes" VALUES(19,2,'best_accuracy','0.8341085527739304');
INSERT INTO "trial_user_attributes" VALUES(20,2,'best_loss','0.0');
INSERT INTO "trial_user_attributes" VALUES(21,2,'epoch','1');
INSERT INTO "trial_user_attributes" VALUES(22,2,'epochs_spent','1');
INSERT INTO "trial_user_attributes" VALUES(23,3,'configuration','1');
INSERT INTO "trial_user_attributes" VALUES(24,3,'rung','1');
INSERT INTO "trial_user_attributes" VALUES(25,3,'job','"asha-1-1"');
INSERT INTO "trial_user_attributes" VALUES(26,3,'parent','"asha-1-0"');
INSERT INTO "trial_user_attributes" VALUES(27,3,'seed','751629401');
INSERT INTO "trial_user_attributes" VALUES(28,3,'last_accuracy','1.6682171055478607');
INSERT INTO "trial_user_attributes" VALUES(29,3,'last_loss','0.0');
INSERT INTO "trial_user_attributes" VALUES(30,3,'best_accuracy','1.6682171055478607');
INSERT INTO "trial_user_attributes" VALUES(31,3,'best_loss','0.0');
INSERT INTO "trial_user_attributes" VALUES(32,3,'epoch','2');
INSERT INTO "trial_user_attributes" VALUES(33,3,'epochs_spent','1');
INSERT INTO "trial_user_attributes" VALUES(34,4,'configuration','2');
INSERT INTO "trial_user_attributes" VALUES(35,4,'rung','0');
INSERT INTO "trial_user_attributes" VALUES(36,4,'job','"asha-2-0"');
INSERT INTO "trial_user_attributes" VALUES(37,4,'parent','null');
INSERT INTO "trial_user_attributes" VALUES(38,4,'seed','600608162');
INSERT INTO "trial_user_attributes" VALUES(39,4,'last_accuracy','1.0595966764206353');
INSERT INTO "trial_user_attributes" VALUES(40,4,'last_loss','0.0');
INSERT INTO "trial_user_attributes" VALUES(41,4,'best_accuracy','1.0595966764206353');
INSERT INTO "trial_user_attributes" VALUES(42,4,'best_loss','0.0');
INSERT INTO "trial_user_attributes" VALUES(43,4,'epoch','1');
INSERT INTO "trial_user_attributes" VALUES(44,4,'epochs_spent','1');
INSERT INTO "trial_user_attributes" VALUES(45,5,'configuration','2');
INSERT INTO "trial_user_attributes" VALUES(46,5,'rung','1');
INSERT INTO "trial_user_attributes" VALUES(47,5,'job','"asha-2-1"');
INSERT INTO "trial_user_attributes" VALUES(48,5,'parent','"asha-2-0"');
INSERT INTO "trial_user_attributes" VALUES(49,5,'seed','600608162');
INSERT INTO "trial_user_attributes" VALUES(50,5,'last_accuracy','2.1191933528412705');
INSERT INTO "trial_user_attributes" VALUES(51,5,'last_loss','0.0');
INSERT INTO "trial_user_attributes" VALUES(52,5,'best_accuracy','2.1191933528412705');
INSERT INTO "trial_user_attributes" VALUES(53,5,'best_loss','0.0');
INSERT INTO "trial_user_attributes" VALUES(54,5,'epoch','2');
INSERT INTO "trial_user_attributes" VALUES(55,5,'epochs_spent','1');
INSERT INTO "trial_user_attributes" VALUES(56,6,'configuration','2');
INSERT INTO "trial_user_attributes" VALUES(57,6,'rung','2');
INSERT INTO "trial_user_attributes" VALUES(58,6,'job','"asha-2-2"');
INSERT INTO "trial_user_attributes" VALUES(59,6,'parent','"asha-2-1"');
INSERT INTO "trial_user_attributes" VALUES(60,6,'seed','600608162');
INSERT INTO "trial_user_attributes" VALUES(61,6,'last_accuracy','4.238386705682541');
INSERT INTO "trial_user_attributes" VALUES(62,6,'last_loss','0.0');
INSERT INTO "trial_user_attributes" VALUES(63,6,'best_accuracy','4.238386705682541');
INSERT INTO "trial_user_attributes" VALUES(64,6,'best_loss','0.0');
INSERT INTO "trial_user_attributes" VALUES(65,6,'epoch','4');
INSERT INTO "trial_user_attributes" VALUES(66,6,'epochs_spent','2');
CREATE TABLE trial_values (
	trial_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	value FLOAT, 
	value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_value_id), 
	UNIQUE (trial_id, objective), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_values" VALUES(1,1,0,7.08216990879240393397e-01,'FINITE');
INSERT INTO "trial_values" VALUES(2,2,0,8.3410855277393036733e-01,'FINITE');
INSERT INTO "trial_values" VALUES(3,3,0,1.66821710554786073466e+00,'FINITE');
INSERT INTO "trial_values" VALUES(4,4,0,1.05959667642063526393e+00,'FINITE');
INSERT INTO "trial_values" VALUES(5,5,0,2.11919335284127052787e+00,'FINITE');
INSERT INTO "trial_values" VALUES(6,6,0,4.23838670568254105575e+00,'FINITE');
CREATE TABLE trials (
	trial_id INTEGER NOT NULL, 
	number INTEGER, 
	study_id INTEGER, 
	state VARCHAR(8) NOT NULL, 
	datetime_start DATETIME, 
	datetime_complete DATETIME, 
	PRIMARY KEY (trial_id), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2027-01-02 12:26:49.118804','2027-01-02 12:26:49.119183');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2027-01-02 12:26:49.137870','2027-01-02 12:26:49.138190');
INSERT INTO "trials" VALUES(3,2,1,'COMPLETE','2027-01-02 12:26:49.150821','2027-01-02 12:26:49.151194');
INSERT INTO "trials" VALUES(4,3,1,'COMPLETE','2027-01-02 12:26:49.161746','2027-01-02 12:26:49.161961');
INSERT INTO "trials" VALUES(5,4,1,'COMPLETE','2027-01-02 12:26:49.171912','2027-01-02 12:26:49.172221');
INSERT INTO "trials" VALUES(6,5,1,'COMPLETE','2027-01-02 12:26:49.182098','2027-01-02 12:26:49.182447');
CREATE TABLE version_info (
	version_info_id INTEGER NOT NULL, 
	schema_version INTEGER, 
	library_version VARCHAR(256), 
	PRIMARY KEY (version_info_id), 
	CHECK (version_info_id=1)
);
INSERT INTO "version_info" VALUES(1,12,'5.1.0');
CREATE UNIQUE INDEX ix_studies_study_name ON studies (study_name);
CREATE INDEX ix_trials_study_id ON trials (study_id);
COMMIT;

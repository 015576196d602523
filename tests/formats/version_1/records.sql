BEGIN TRANSACTION;
CREATE TABLE exams (
        id INTEGER PRIMARY KEY AUTOINCREMENT, patient TEXT NOT NULL, name TEXT NOT NULL,
        birth_date TEXT NOT NULL, day TEXT NOT NULL, study_uid TEXT NOT NULL,
        scope TEXT NOT NULL, import_id INTEGER NOT NULL,
        result TEXT NOT NULL DEFAULT 'ungradable', priority REAL NOT NULL DEFAULT 0,
        reviewed INTEGER NOT NULL DEFAULT 0
    );
INSERT INTO "exams" VALUES(1,'007','Sample','1961-04-27','2024-03-01','1.2.3','person ',1,'refer',4.99999999999999888977e-02,1);
CREATE TABLE history (
        id INTEGER PRIMARY KEY, at TEXT NOT NULL, who TEXT NOT NULL, action TEXT NOT NULL,
        photograph_id INTEGER, before TEXT NOT NULL, after TEXT NOT NULL, model TEXT NOT NULL
    );
INSERT INTO "history" VALUES(1,'2027-01-02T10:07:33+00:00','nurse','screened',1,'','Signs of moderate DR (grade 2).','eff (00000000)');
INSERT INTO "history" VALUES(2,'2027-01-02T10:07:33+00:00','grader','reviewed',1,'Not graded.','Grader: severe DR (grade 3). Signs of AMD. Note: A note','eff (00000000)');
INSERT INTO "history" VALUES(3,'2027-01-02T10:07:33+00:00','nurse','changed the clinic''s settings',NULL,'{"name":"","advice":{},"referral_thresholds":{}}','{"name":"North","advice":{"refer":"Ring us."},"referral_thresholds":{"0000000000000000":0.2}}','');
CREATE TABLE imports (id INTEGER PRIMARY KEY AUTOINCREMENT, started_at TEXT NOT NULL);
INSERT INTO "imports" VALUES(1,'2027-01-02T10:07:33+00:00');
CREATE TABLE judges (id INTEGER PRIMARY KEY, judge TEXT NOT NULL UNIQUE);
INSERT INTO "judges" VALUES(1,'{"name":"eff","digest":"0000000000000000","rules":{"outputs":{"dr":{"name":"dr","scale":1.0877719381705755,"shift":0.08818742279397808,"threshold":0.5,"val_auroc":0.9525103253658264,"healthy":false},"referable":{"name":"referable","scale":1.0284335475527133,"shift":0.031494017080582866,"threshold":0.2295,"val_auroc":0.9649145352329112,"healthy":false},"severe":{"name":"severe","scale":1.00237108841614,"shift":-0.18614339738910524,"threshold":0.40053616532600467,"val_auroc":0.9653659177506241,"healthy":false},"proliferative":{"name":"proliferative","scale":1.225788555568773,"shift":0.08870221290783854,"threshold":0.1234,"val_auroc":0.9638634764250528,"healthy":false},"glaucoma":{"name":"glaucoma","scale":0.8250854376975619,"shift":-1.111946772285836,"threshold":0.37500991569969677,"val_auroc":0.9393971799141447,"healthy":false},"cataract":{"name":"cataract","scale":1.0653249969255674,"shift":-0.17128523416099137,"threshold":0.32736695913624886,"val_auroc":0.9832272056109266,"healthy":false},"amd":{"name":"amd","scale":1.2464815725492662,"shift":0.09500455942928258,"threshold":0.20438358506605736,"val_auroc":0.9567411125909231,"healthy":false},"hypertension":{"name":"hypertension","scale":0.6275385961497005,"shift":-1.8768111145603994,"threshold":0.13824314804450386,"val_auroc":0.8372964169381107,"healthy":false},"myopia":{"name":"myopia","scale":1.1240621913399584,"shift":-0.5925120757959741,"threshold":0.05,"val_auroc":0.9991087344028521,"healthy":false},"other":{"name":"other","scale":0.7436992622206315,"shift":-1.111889859307336,"threshold":0.6392358451632633,"val_auroc":0.8596055347450501,"healthy":false},"gradable":{"name":"gradable","scale":1.0,"shift":0.0,"threshold":0.5,"val_auroc":0.9750809061488673,"healthy":false},"right_eye":{"name":"right_eye","scale":1.4891001811421478,"shift":-0.36159920400206735,"threshold":0.5,"val_auroc":0.998965677990793,"healthy":false}},"findings":["glaucoma","cataract","amd","hypertension","myopia","other"],"exclusive":false}}');
CREATE TABLE photographs (
        id INTEGER PRIMARY KEY AUTOINCREMENT, content_id TEXT NOT NULL REFERENCES readings,
        path BLOB NOT NULL, file_name TEXT NOT NULL, stamp TEXT NOT NULL, day TEXT NOT NULL,
        exam_id INTEGER REFERENCES exams, eye TEXT NOT NULL, by_hand INTEGER NOT NULL DEFAULT 0,
        picture INTEGER, twin_of INTEGER,
        import_id INTEGER NOT NULL, position INTEGER NOT NULL, seen_on TEXT NOT NULL,
        result TEXT NOT NULL DEFAULT 'error', priority REAL NOT NULL DEFAULT 0,
        reviewed INTEGER NOT NULL DEFAULT 0
    );
INSERT INTO "photographs" VALUES(1,'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa',X'2F70686F746F6772617068732F612E64636D','a.dcm','','2024-03-01',1,'L',0,NULL,NULL,1,1,'2027-01-02','refer',4.99999999999999888977e-02,1);
CREATE TABLE readings (
        content_id TEXT PRIMARY KEY, judge_id INTEGER NOT NULL REFERENCES judges,
        screened_at TEXT NOT NULL, outcome TEXT NOT NULL, fingerprint BLOB NOT NULL,
        heat BLOB NOT NULL
    );
INSERT INTO "readings" VALUES('aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa',1,'2027-01-02T10:07:33+00:00','[{"result":"refer","reason":"Signs of moderate DR (grade 2).","grade":2,"findings":[],"gradable":true},{"dr":0.001,"referable":0.9,"severe":0.001,"proliferative":0.001,"glaucoma":0.001,"cataract":0.001,"amd":0.001,"hypertension":0.001,"myopia":0.001,"other":0.001,"gradable":0.99,"right_eye":0.5},{"patient":"007","name":"Sample","birth_date":"1961-04-27","eye":"L","taken":"2024-03-01","study_uid":"1.2.3","issuer":"","dicom":true}]',X'',X'78018B8E562A4A4D4B2D4A4CCA4955D2518836D251308A05D2067A863A0A0640A4670126626363B918384F30000040770BBF');
CREATE TABLE reviews (content_id TEXT PRIMARY KEY REFERENCES readings, review TEXT NOT NULL);
INSERT INTO "reviews" VALUES('aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa','{"grade":3,"ungradable":false,"maculopathy":false,"findings":["amd"],"note":"A note","grader":"grader","at":"2024-03-01T10:00:00+00:00"}');
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "settings" VALUES('clinic','{"name":"North","logo":"bG9nbw==","advice":{"refer":"Ring us."},"referral_thresholds":{"0000000000000000":0.2}}');
CREATE INDEX exams_by_patient ON exams (patient, day);
CREATE INDEX photographs_by_content ON photographs (content_id);
CREATE INDEX photographs_by_path ON photographs (path);
CREATE INDEX photographs_by_exam ON photographs (exam_id);
CREATE INDEX photographs_by_picture ON photographs (picture);
CREATE INDEX photographs_by_import ON photographs (import_id, position);
CREATE INDEX history_by_photograph ON history (photograph_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('imports',1);
INSERT INTO "sqlite_sequence" VALUES('photographs',1);
INSERT INTO "sqlite_sequence" VALUES('exams',1);
COMMIT;
PRAGMA user_version = 1;

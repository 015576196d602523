BEGIN TRANSACTION;
CREATE TABLE analyses (
    content_id TEXT PRIMARY KEY,
    model_id INTEGER NOT NULL REFERENCES models,
    screened_at TEXT NOT NULL,
    verdict TEXT NOT NULL, tags TEXT NOT NULL,  -- JSON
    fingerprint BLOB NOT NULL
);
INSERT INTO "analyses" VALUES('99bb4dc1311b99b287b58013b259514f',1,'2027-01-05T20:34:30+00:00','{"result":"routine","reasons":[{"code":"no_referable_dr","values":[]}],"grade":0,"findings":[],"gradable":true,"urgent":false,"focus":"referable","disc_only":false}','{}',X'B8CA0F192AF7C0CC29000FED84627D61B6E7CC605BC47CAC996D87424B74C59323A00BD1DD191DCC65CA7208F39D739B2F71CD857B5B821D8D121BBB4CEA56EBC1432FD14A34D3503AD35742CF4730DF5034DF5A3EE7654CD54F37D9553ADF5C3FF4835BCA4B37D2533EE6634ADD634D');
INSERT INTO "analyses" VALUES('66ef2a31f9fe610c0505056da73df41b',1,'2027-01-05T20:34:30+00:00','{"result":"refer","reasons":[{"code":"dr","values":["2"]}],"grade":2,"findings":[],"gradable":true,"urgent":false,"focus":"referable","disc_only":false}','{"patient":"007","name":"Sample, Sam","birth_date":"1961-04-27","eye":"L","taken":"2024-03-01","study_uid":"1.2.3","dicom":true,"sex":"F","study":{"PatientName":"Sample^Sam","StudyDate":"20240301","StudyTime":"","StudyID":"","AccessionNumber":"A1","ReferringPhysicianName":"","StudyDescription":""}}',X'C66F0F683A67F29FE25954B2DF7D16BDA17272B1CF2C7F80B8A9C6FA07A195C1EB78A655EB08F9CF52BA9A9E728D027300758C7A683F8CFBC21EFF28578D1027D75D48DB563FD14E37C34731F07C58DF5A3EDA4F34D1452FEC6E50DD5A3ED95337D04A32DC5E48D85942D14F39CE4E37');
INSERT INTO "analyses" VALUES('edca9b8cbc094518477ceeac495c558a',2,'2027-01-05T20:34:30+00:00','{"result":"ungradable","reasons":[{"code":"retake","values":["too_dark"]}],"grade":0,"findings":[],"gradable":false,"urgent":false,"focus":"referable","disc_only":false}','{}',X'');
INSERT INTO "analyses" VALUES('553e94269ca7ef1ef2991e0803595f44',2,'2027-01-05T20:34:30+00:00','{"result":"ungradable","reasons":[{"code":"disc_only","values":[]}],"grade":0,"findings":[],"gradable":false,"urgent":false,"focus":"referable","disc_only":true}','{}',X'');
CREATE TABLE dust (camera TEXT PRIMARY KEY, memory BLOB NOT NULL);
CREATE TABLE exams (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    record INTEGER NOT NULL,
    patient_id TEXT NOT NULL,  -- repeated here to find one day's namesakes by an index
    day TEXT NOT NULL,
    -- Derived, for lists to sort and filter by:
    result TEXT NOT NULL DEFAULT 'ungradable', priority REAL NOT NULL DEFAULT 0,
    reviewed INTEGER NOT NULL DEFAULT 0,
    UNIQUE (record, day),
    FOREIGN KEY (patient_id, record) REFERENCES patients (id, record) ON UPDATE CASCADE
);
INSERT INTO "exams" VALUES(2,2,'007','2024-03-01','refer',0.0058282894451101019,0);
INSERT INTO "exams" VALUES(3,3,'2','2024-03-01','ungradable',1.4902440471242766,0);
INSERT INTO "exams" VALUES(4,4,'S1','2024-03-01','ungradable',1.4995,0);
CREATE TABLE history (
    id INTEGER PRIMARY KEY,
    at TEXT NOT NULL, who TEXT NOT NULL, action TEXT NOT NULL,
    photograph_id INTEGER REFERENCES photographs ON DELETE CASCADE,
    before TEXT NOT NULL, after TEXT NOT NULL,  -- JSON
    model TEXT NOT NULL
);
INSERT INTO "history" VALUES(1,'2027-01-05T20:34:30+00:00','nurse','screened',1,'{}','{"reasons":[{"code":"no_referable_dr"}]}','eff (e887d1e3)');
INSERT INTO "history" VALUES(2,'2027-01-05T20:34:30+00:00','nurse','screened',2,'{}','{"reasons":[{"code":"dr","values":["2"]}]}','eff (e887d1e3)');
INSERT INTO "history" VALUES(3,'2027-01-05T20:34:30+00:00','grader','reviewed',2,'{"review":{}}','{"review":{"grade":3,"findings":["oedema"],"note":"A note","grader":"grader","at":"2024-03-01T10:00:00+00:00"}}','eff (e887d1e3)');
INSERT INTO "history" VALUES(4,'2027-01-05T20:34:30+00:00','nurse','refiled',1,'{"patient":{"record":1,"person":{"id":"1"}},"day":"2024-03-01","eye":"R"}','{"patient":{"record":3,"person":{"id":"2"}},"day":"2024-03-01","eye":"R"}','eff (e887d1e3)');
INSERT INTO "history" VALUES(5,'2027-01-05T20:34:30+00:00','','screened',3,'{}','{"reasons":[{"code":"retake","values":["too_dark"]}]}','eff (00000000)');
INSERT INTO "history" VALUES(6,'2027-01-05T20:34:30+00:00','','screened',4,'{}','{"reasons":[{"code":"disc_only"}]}','eff (00000000)');
INSERT INTO "history" VALUES(7,'2027-01-05T20:34:30+00:00','nurse','assigned',4,'{"patient":{"record":4,"person":{"id":"S1","name":"Seated, Sue"}},"day":"2024-03-01"}','{"patient":{"record":2,"person":{"id":"007","name":"Sample, Sam","birth_date":"1961-04-27","sex":"F"}},"day":"2024-03-01"}','eff (00000000)');
INSERT INTO "history" VALUES(8,'2027-01-05T20:34:30+00:00','nurse','eye_set',4,'{"patient":{"record":2,"person":{"id":"007","name":"Sample, Sam","birth_date":"1961-04-27","sex":"F"}},"day":"2024-03-01"}','{"patient":{"record":2,"person":{"id":"007","name":"Sample, Sam","birth_date":"1961-04-27","sex":"F"}},"day":"2024-03-01","eye":"R"}','eff (00000000)');
INSERT INTO "history" VALUES(9,'2027-01-05T20:34:30+00:00','nurse','settings_changed',NULL,'{"text":"{\"name\":\"\",\"advice\":{},\"referral_thresholds\":{}}"}','{"text":"{\"name\":\"North\",\"advice\":{},\"referral_thresholds\":{\"0000000000000000\":0.2}}"}','');
CREATE TABLE imports (id INTEGER PRIMARY KEY AUTOINCREMENT, started_at TEXT NOT NULL);
INSERT INTO "imports" VALUES(1,'2027-01-05T20:34:29+00:00');
INSERT INTO "imports" VALUES(2,'2027-01-05T20:34:30+00:00');
INSERT INTO "imports" VALUES(3,'2027-01-05T20:34:30+00:00');
CREATE TABLE models (id INTEGER PRIMARY KEY, model TEXT NOT NULL UNIQUE);
INSERT INTO "models" VALUES(1,'{"name":"eff","digest":"e887d1e3b3eeb61a","rules":{"outputs":{"dr":{"name":"dr","scale":1.0853396891686313,"shift":0.024368152184045,"threshold":0.5,"confident":null,"val_auroc":0.9538605655123438,"healthy":false},"referable":{"name":"referable","scale":1.033632770511657,"shift":-0.016935774058262104,"threshold":0.2343,"confident":null,"val_auroc":0.9658695546308972,"healthy":false},"severe":{"name":"severe","scale":0.9734441223867929,"shift":-0.3365606616566883,"threshold":0.4364858232432784,"confident":null,"val_auroc":0.9650571541190383,"healthy":false},"proliferative":{"name":"proliferative","scale":1.2300113788753992,"shift":0.1215403036128151,"threshold":0.1325,"confident":null,"val_auroc":0.9646219407303152,"healthy":false},"glaucoma":{"name":"glaucoma","scale":0.8545881239222632,"shift":-1.1210283777382941,"threshold":0.40561838678570244,"confident":null,"val_auroc":0.944132968728517,"healthy":false},"cataract":{"name":"cataract","scale":1.079481426889524,"shift":-0.049728350101361035,"threshold":0.3008277095584193,"confident":null,"val_auroc":0.9820736434108527,"healthy":false},"amd":{"name":"amd","scale":1.2440055889337465,"shift":0.17092564827558937,"threshold":0.22054158965068982,"confident":null,"val_auroc":0.959891404569204,"healthy":false},"hypertension":{"name":"hypertension","scale":0.5547718692930277,"shift":-2.0545488255800497,"threshold":0.0971735272146304,"confident":null,"val_auroc":0.8237061165399928,"healthy":false},"myopia":{"name":"myopia","scale":1.13711074422624,"shift":-0.36968419942762104,"threshold":0.05,"confident":null,"val_auroc":0.9992077639136463,"healthy":false},"other":{"name":"other","scale":0.7852935180205155,"shift":-1.0295528188319254,"threshold":0.7390327919670959,"confident":null,"val_auroc":0.8750764467548352,"healthy":false},"gradable":{"name":"gradable","scale":1.0,"shift":0.0,"threshold":0.5,"confident":null,"val_auroc":0.9700647249190939,"healthy":false},"right_eye":{"name":"right_eye","scale":1.457175756746179,"shift":-0.18217765180267573,"threshold":0.5,"confident":null,"val_auroc":0.9992279004720005,"healthy":false}},"findings":["glaucoma","cataract","amd","hypertension","myopia","other"],"classes":[]}}');
INSERT INTO "models" VALUES(2,'{"name":"eff","digest":"0000000000000000","rules":{"outputs":{"dr":{"name":"dr","scale":1.0,"shift":0.0,"threshold":0.4,"confident":0.8,"val_auroc":null,"healthy":false},"referable":{"name":"referable","scale":1.0,"shift":0.0,"threshold":0.25,"confident":0.8,"val_auroc":null,"healthy":false},"severe":{"name":"severe","scale":1.0,"shift":0.0,"threshold":0.4,"confident":0.8,"val_auroc":null,"healthy":false},"proliferative":{"name":"proliferative","scale":1.0,"shift":0.0,"threshold":0.2,"confident":0.8,"val_auroc":null,"healthy":false},"glaucoma":{"name":"glaucoma","scale":1.0,"shift":0.0,"threshold":0.4,"confident":0.8,"val_auroc":null,"healthy":false},"cataract":{"name":"cataract","scale":1.0,"shift":0.0,"threshold":0.4,"confident":0.8,"val_auroc":null,"healthy":false},"amd":{"name":"amd","scale":1.0,"shift":0.0,"threshold":0.4,"confident":0.8,"val_auroc":null,"healthy":false},"hypertension":{"name":"hypertension","scale":1.0,"shift":0.0,"threshold":0.4,"confident":0.8,"val_auroc":null,"healthy":false},"myopia":{"name":"myopia","scale":1.0,"shift":0.0,"threshold":0.4,"confident":0.8,"val_auroc":null,"healthy":false},"other":{"name":"other","scale":1.0,"shift":0.0,"threshold":0.4,"confident":0.8,"val_auroc":null,"healthy":false},"gradable":{"name":"gradable","scale":1.0,"shift":0.0,"threshold":0.4,"confident":0.8,"val_auroc":null,"healthy":false},"right_eye":{"name":"right_eye","scale":1.0,"shift":0.0,"threshold":0.4,"confident":0.8,"val_auroc":null,"healthy":false},"oedema":{"name":"oedema","scale":1.0,"shift":0.0,"threshold":0.4,"confident":0.8,"val_auroc":null,"healthy":false},"occlusion":{"name":"occlusion","scale":1.0,"shift":0.0,"threshold":0.4,"confident":0.8,"val_auroc":null,"healthy":false},"detachment":{"name":"detachment","scale":1.0,"shift":0.0,"threshold":0.4,"confident":0.8,"val_auroc":null,"healthy":false},"disc_swelling":{"name":"disc_swelling","scale":1.0,"shift":0.0,"threshold":0.4,"confident":0.8,"val_auroc":null,"healthy":false},"macular":{"name":"macular","scale":1.0,"shift":0.0,"threshold":0.4,"confident":0.8,"val_auroc":null,"healthy":false}},"findings":["glaucoma","cataract","amd","hypertension","myopia","other","oedema","occlusion","detachment","disc_swelling","macular"],"classes":[]}}');
CREATE TABLE patients (
    record INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL, name TEXT NOT NULL, birth_date TEXT NOT NULL, sex TEXT NOT NULL,
    issuer TEXT NOT NULL,
    UNIQUE (id, record)
);
INSERT INTO "patients" VALUES(2,'007','Sample, Sam','1961-04-27','F','');
INSERT INTO "patients" VALUES(3,'2','','','','');
INSERT INTO "patients" VALUES(4,'S1','Seated, Sue','','','');
CREATE TABLE photographs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    content_id TEXT NOT NULL REFERENCES analyses,
    evidence TEXT NOT NULL,  -- JSON
    exam_id INTEGER REFERENCES exams,
    left_exam INTEGER REFERENCES exams ON DELETE SET NULL,  -- by a rename that is not yet settled
    picture INTEGER, twin_of INTEGER,
    -- Where and when it was last seen. The stamp is blank once another file has taken the path.
    path BLOB NOT NULL DEFAULT '', file_name TEXT NOT NULL DEFAULT '',
    stamp TEXT NOT NULL DEFAULT '', seen_on TEXT NOT NULL DEFAULT '',
    import_id INTEGER NOT NULL DEFAULT 0, position INTEGER NOT NULL DEFAULT 0,
    -- Derived:
    scope TEXT NOT NULL DEFAULT '', day TEXT NOT NULL DEFAULT '',
    result TEXT NOT NULL DEFAULT 'error', priority REAL NOT NULL DEFAULT 0,
    weight TEXT NOT NULL DEFAULT 'error',
    reviewed INTEGER NOT NULL DEFAULT 0, in_tray INTEGER NOT NULL DEFAULT 0
);
INSERT INTO "photographs" VALUES(1,'99bb4dc1311b99b287b58013b259514f','{"name":{"patient":"2","eye":"R","day":"2024-03-01","place":"6acb1092afb3d9f89feb457068f30d42"},"modified":"2027-01-05","former_id":"1","first_place":"6acb1092afb3d9f89feb457068f30d42"}',3,NULL,1,NULL,X'2F70686F746F6772617068732F325F525F32303234303330312E6A7067','2_R_20240301.jpg','101561 1799181265499044897','2027-01-05',2,1,'6acb1092afb3d9f89feb457068f30d42 2','2024-03-01','routine',5.4902440471242766,'routine',0,1);
INSERT INTO "photographs" VALUES(2,'66ef2a31f9fe610c0505056da73df41b','{"tags":{"patient":"007","name":"Sample, Sam","birth_date":"1961-04-27","eye":"L","taken":"2024-03-01","study_uid":"1.2.3","dicom":true,"sex":"F","study":{"PatientName":"Sample^Sam","StudyDate":"20240301","StudyTime":"","StudyID":"","AccessionNumber":"A1","ReferringPhysicianName":"","StudyDescription":""}},"name":{"place":"6acb1092afb3d9f89feb457068f30d42"},"modified":"2027-01-05"}',2,NULL,2,NULL,X'2F70686F746F6772617068732F612E64636D','a.dcm','1470666 1799181265435846201','2027-01-05',2,2,'1.2.3 007','2024-03-01','refer',0.0058282894451101019,'refer',1,0);
INSERT INTO "photographs" VALUES(3,'edca9b8cbc094518477ceeac495c558a','{"name":{"patient":"9","eye":"L","place":"6acb1092afb3d9f89feb457068f30d42"},"modified":"2027-01-05","seat":{"person":{"id":"S1","name":"Seated, Sue"},"day":"2024-03-01"}}',4,NULL,3,NULL,X'2F70686F746F6772617068732F395F4C2E6A7067','9_L.jpg','33 1799181270370485642','2027-01-05',3,1,'6acb1092afb3d9f89feb457068f30d42 S1','2024-03-01','ungradable',1.4995,'ungradable',0,1);
INSERT INTO "photographs" VALUES(4,'553e94269ca7ef1ef2991e0803595f44','{"name":{"place":"6acb1092afb3d9f89feb457068f30d42"},"modified":"2027-01-05","seat":{"person":{"id":"S1","name":"Seated, Sue"},"day":"2024-03-01"},"word":{"person":{"id":"007","name":"Sample, Sam","birth_date":"1961-04-27","sex":"F"},"day":"2024-03-01"},"eye_word":"R"}',2,NULL,4,NULL,X'2F70686F746F6772617068732F782E6A7067','x.jpg','31 1799181270371946081','2027-01-05',3,2,'','2024-03-01','ungradable',1.4995,'routine',0,0);
CREATE TABLE reviews (
    content_id TEXT PRIMARY KEY REFERENCES analyses ON DELETE CASCADE,
    review TEXT NOT NULL  -- JSON
);
INSERT INTO "reviews" VALUES('66ef2a31f9fe610c0505056da73df41b','{"grade":3,"ungradable":false,"maculopathy":false,"findings":["oedema"],"note":"A note","grader":"grader","at":"2024-03-01T10:00:00+00:00","offered":["glaucoma","cataract","amd","hypertension","myopia","other","oedema","occlusion","detachment","disc_swelling","macular"],"complete_without_grade":false}');
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "settings" VALUES('clinic','{"name":"North","logo":"","advice":{},"referral_thresholds":{"0000000000000000":0.2}}');
CREATE TABLE sightings (
    photograph_id INTEGER NOT NULL REFERENCES photographs ON DELETE CASCADE,
    import_id INTEGER NOT NULL,
    PRIMARY KEY (photograph_id, import_id)
) WITHOUT ROWID;
INSERT INTO "sightings" VALUES(1,1);
INSERT INTO "sightings" VALUES(2,1);
INSERT INTO "sightings" VALUES(1,2);
INSERT INTO "sightings" VALUES(2,2);
INSERT INTO "sightings" VALUES(3,3);
INSERT INTO "sightings" VALUES(4,3);
CREATE TABLE stages (
    content_id TEXT NOT NULL REFERENCES analyses ON DELETE CASCADE,
    name TEXT NOT NULL, digest TEXT NOT NULL, result BLOB NOT NULL,
    PRIMARY KEY (content_id, name)
);
INSERT INTO "stages" VALUES('99bb4dc1311b99b287b58013b259514f','quality','96c949498afeb9a2',X'7B22646967657374223A2239366339343934393861666562396132222C226E6F745F66756E647573223A6E756C6C2C226661756C7473223A5B5D2C22646973635F6F6E6C79223A66616C73657D');
INSERT INTO "stages" VALUES('99bb4dc1311b99b287b58013b259514f','landmarks','96c949498afeb9a2',X'7B22646967657374223A2239366339343934393861666562396132222C2264697363223A5B302E383430352C302E353738335D2C22666F766561223A5B302E343933332C302E343936345D7D');
INSERT INTO "stages" VALUES('99bb4dc1311b99b287b58013b259514f','scores','e887d1e3b3eeb61a',X'7B22646967657374223A2265383837643165336233656562363161222C2270726F626162696C6974696573223A7B226472223A302E30393335323130353337383138393933362C22726566657261626C65223A302E3031393531313930353735313434373231362C22736576657265223A302E303033333431313337353039313239353731352C2270726F6C696665726174697665223A302E303032313335363333303931333434343433342C22676C6175636F6D61223A302E3030343138373635343939363738393933342C226361746172616374223A302E3030363433343735323230323233333935332C22616D64223A302E303034353232333136353834353836383130362C22687970657274656E73696F6E223A302E3030393530343933393837393535393235322C226D796F706961223A302E3030333538303038383432323938323035382C226F74686572223A302E303532393332313435313035303439312C226772616461626C65223A302E393935303836353731343939343632322C2272696768745F657965223A302E393939373038333936333030303737357D7D');
INSERT INTO "stages" VALUES('99bb4dc1311b99b287b58013b259514f','heat','e887d1e3b3eeb61a',X'7801ED91310AC3300C453BF714C6B32931E436C683EAA88DC18E8DA20672FBC63D81C60ED2203EE27F219E42B00B5967829F9DF173BCD4F4989CF9353FD4D5E2185BC217123C0BCAEC3B1E48426FA756F2D8CEF91046DE053EA955901D93808120B1CC0D759119D7B323316E7B6E9B2C51CFD6B3F0E8C62B0A7E13EF372D25A00494801250024AE06F097C014F1269BA');
INSERT INTO "stages" VALUES('66ef2a31f9fe610c0505056da73df41b','quality','96c949498afeb9a2',X'7B22646967657374223A2239366339343934393861666562396132222C226E6F745F66756E647573223A6E756C6C2C226661756C7473223A5B5D2C22646973635F6F6E6C79223A66616C73657D');
INSERT INTO "stages" VALUES('66ef2a31f9fe610c0505056da73df41b','landmarks','96c949498afeb9a2',X'7B22646967657374223A2239366339343934393861666562396132222C2264697363223A5B302E313438352C302E343633325D2C22666F766561223A5B302E343937322C302E343938375D7D');
INSERT INTO "stages" VALUES('66ef2a31f9fe610c0505056da73df41b','scores','e887d1e3b3eeb61a',X'7B22646967657374223A2265383837643165336233656562363161222C2270726F626162696C6974696573223A7B226472223A302E393936313735313638303533313339312C22726566657261626C65223A302E393838333433343231313039373739382C22736576657265223A302E323937343733373631333230363830372C2270726F6C696665726174697665223A302E30323837393232323434353535363234382C22676C6175636F6D61223A302E303031343133323333393238353933393038362C226361746172616374223A302E3030363334363334353834373833393237332C22616D64223A302E3031303733323838333838363231323039352C22687970657274656E73696F6E223A302E3031313634383839323138363634313634362C226D796F706961223A302E303033373236353033313933383935313238362C226F74686572223A302E31303339393432343830313531353832392C226772616461626C65223A302E3939313037393239393939333132352C2272696768745F657965223A302E3031323130333834323430373738373134387D7D');
INSERT INTO "stages" VALUES('66ef2a31f9fe610c0505056da73df41b','heat','e887d1e3b3eeb61a',X'7801ED52CF4FC230147E6DD7B530180C9D408866E1624C1021C1448C46A3512F5E387022244E9842028CCC69C27F6FBB1F443C35C183075E96B6DF7BDFD7F7F65E0783FA38A8379C41BBD370DA9DA138B59AAD86132D6D7912CB50BAEB81F7E605EEEBCC53A37F785F5EA0C85D06FE6C2A6F0FA75F8A92F799FB39F2E7AE5A31233774037714AAB1DDF9588D38592DBD20F4161F537FA1A698AFFCE554B1683F9C780AB31966E1A72100F1C546D22342A0CB808CF02E23C68B13332C7CDE2BDBF7D50861006252E32C27116588750B049BCF79819006F6894E72D7378224ED626240D1D46200B641E87E292DC47928171BD5DE711CC4086B14F6785A4B2259179960958DA5A2EC0525BC5F893516693F95CAB7B50809063634B3694A4439F01605623D1A1262281F2294EF5E25D7B4FA084A452A43C22A5C630756260650BB2CEC9DDA77470904AC33B0588AFE6247B2CDB9A49D187816E9665A8B88203D4BD234222F66720CD29870E35CF4430265C42D744DE4889075938070CC0CC4931491F8D71062DF966B3A1485041BD4E83546A20DF796D5ECE4BB0EEC3AB0EBC03FECC0377948773E');
INSERT INTO "stages" VALUES('66ef2a31f9fe610c0505056da73df41b','dust','dust 1',X'7B22646967657374223A22647573742031222C2263616D657261223A22373030C397373030222C2273706F7473223A5B5B302E352C302E342C302E30315D5D2C226D6170223A22222C226D61705F7769647468223A307D');
INSERT INTO "stages" VALUES('edca9b8cbc094518477ceeac495c558a','scores','0000000000000000',X'7B22646967657374223A2230303030303030303030303030303030222C2270726F626162696C6974696573223A7B226472223A302E3030312C22726566657261626C65223A302E3030312C22736576657265223A302E3030312C2270726F6C696665726174697665223A302E3030312C22676C6175636F6D61223A302E3030312C226361746172616374223A302E3030312C22616D64223A302E3030312C22687970657274656E73696F6E223A302E3030312C226D796F706961223A302E3030312C226F74686572223A302E3030312C226772616461626C65223A302E39392C2272696768745F657965223A302E352C226F6564656D61223A302E3030312C226F63636C7573696F6E223A302E3030312C226465746163686D656E74223A302E3030312C22646973635F7377656C6C696E67223A302E3030312C226D6163756C6172223A302E3030317D7D');
INSERT INTO "stages" VALUES('553e94269ca7ef1ef2991e0803595f44','scores','0000000000000000',X'7B22646967657374223A2230303030303030303030303030303030222C2270726F626162696C6974696573223A7B226472223A302E3030312C22726566657261626C65223A302E3030312C22736576657265223A302E3030312C2270726F6C696665726174697665223A302E3030312C22676C6175636F6D61223A302E3030312C226361746172616374223A302E3030312C22616D64223A302E3030312C22687970657274656E73696F6E223A302E3030312C226D796F706961223A302E3030312C226F74686572223A302E3030312C226772616461626C65223A302E39392C2272696768745F657965223A302E352C226F6564656D61223A302E3030312C226F63636C7573696F6E223A302E3030312C226465746163686D656E74223A302E3030312C22646973635F7377656C6C696E67223A302E3030312C226D6163756C6172223A302E3030317D7D');
CREATE TABLE untidy_copies (
    content_id TEXT PRIMARY KEY REFERENCES analyses ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX exams_by_patient_id ON exams (patient_id, day);
CREATE INDEX photographs_by_content ON photographs (content_id);
CREATE INDEX photographs_by_path ON photographs (path);
CREATE INDEX photographs_by_exam ON photographs (exam_id);
CREATE INDEX photographs_by_picture ON photographs (picture);
CREATE INDEX photographs_by_import ON photographs (import_id, position);
CREATE INDEX photographs_by_scope ON photographs (scope);
CREATE INDEX photographs_that_left ON photographs (left_exam) WHERE left_exam IS NOT NULL;
CREATE INDEX photographs_in_tray ON photographs (in_tray) WHERE in_tray = 1;
CREATE INDEX sightings_by_import ON sightings (import_id);
CREATE INDEX history_by_photograph ON history (photograph_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('imports',3);
INSERT INTO "sqlite_sequence" VALUES('patients',4);
INSERT INTO "sqlite_sequence" VALUES('exams',4);
INSERT INTO "sqlite_sequence" VALUES('photographs',4);
COMMIT;
PRAGMA user_version = 2;

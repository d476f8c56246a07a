-- A dump of a store with schema version 1. It stands for users' data: never edit it.
PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE approvals (
        id TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, owner TEXT, requested_at BIGINT NOT NULL,
        approved_by TEXT, body TEXT NOT NULL, arguments TEXT NOT NULL
    );
CREATE TABLE blobs (digest TEXT PRIMARY KEY, content BLOB NOT NULL);
INSERT INTO "blobs" VALUES('sha256:6d1663cfde8d2df8419d759f8f37a3e9ad62718e6df424a0ba08c860222808e6',X'6E6F746520310A');
INSERT INTO "blobs" VALUES('sha256:ad1ba28e2fbe739ad22d892686f2cb4682442563b29704acb652217c41e66ebc',X'2D2D2D0A6E616D653A206772656574696E670A6465736372697074696F6E3A20477265657473206120637573746F6D6572206279206E616D652E0A6D657461646174613A207B76657273696F6E3A20312E302E307D0A2D2D2D0A48656C6C6F20312C2024415247554D454E54532E0A');
INSERT INTO "blobs" VALUES('sha256:6480266b7d4df621be136e30eae9bb84506a431bbb1965d9b7190373c2ed04af',X'6E6F746520320A');
INSERT INTO "blobs" VALUES('sha256:c24488e6b4908a133a0d4f0e76a1f8400062bb95ca6e2191de9f6d2b6aa7136b',X'2D2D2D0A6E616D653A206772656574696E670A6465736372697074696F6E3A20477265657473206120637573746F6D6572206279206E616D652E0A6D657461646174613A207B76657273696F6E3A20322E302E307D0A2D2D2D0A48656C6C6F20322C2024415247554D454E54532E0A');
CREATE TABLE calls (
        call_id TEXT PRIMARY KEY, trace_id TEXT NOT NULL, started_at BIGINT NOT NULL,
        skill TEXT NOT NULL, owner TEXT, conversation TEXT, error TEXT, body TEXT NOT NULL,
        recording TEXT
    );
INSERT INTO "calls" VALUES('01a2ada0a73a70d58d46325809496b1a','01a2ada0a73a70d58d4632597a3dc3ca',1798209316666377,'greeting','ada',NULL,NULL,'{"call_id":"01a2ada0a73a70d58d46325809496b1a","trace_id":"01a2ada0a73a70d58d4632597a3dc3ca","skill":"greeting","version":"1.0.0","digest":"sha256:189e47e30fcbf174c751633f3b68daa43c48b0d4257d8ab067338200fb4d0965","actor":"human","user":"ada","duration_us":2154,"stage":"activated","verified":false,"arguments":{"arguments":"Ada"},"end":{"result":{"instructions":"Hello 1, Ada.","files":["note.txt"]}},"notes":{"rule":"no rule denies it","adapter":"extension","reason":null,"arm":null,"repairs":[],"permissions":[],"lock_wait_ms":null,"repeat_of":null,"logs":[]}}',NULL);
INSERT INTO "calls" VALUES('01a2ada0a75971689e10ca6719eabe2c','stored',1798209316697491,'refund_order','ada',NULL,NULL,'{"call_id":"01a2ada0a75971689e10ca6719eabe2c","trace_id":"stored","skill":"refund_order","version":"1.0.0","digest":"sha256:8cf30ee60bc70e8f916b40a729869146c2bd890ff9dcf8517073b328ca9f84f2","actor":"human","user":"ada","duration_us":44939,"stage":"completed","verified":true,"arguments":{"order_id":"A1001"},"end":{"result":{"order_id":"A1001","status":"refunded","amount":"59.90","currency":"USD"}},"notes":{"rule":"no rule denies it","adapter":"extension","reason":null,"arm":null,"repairs":[],"permissions":["granted skill: order_status","granted state"],"lock_wait_ms":0.351,"repeat_of":null,"logs":[{"level":"info","message":"paid 59.90 USD"}]}}','{"events":[{"state":{"scope":"skill","op":{"get":{"key":"refund/A1001"}},"reply":{"Ok":{"value":null}}}},{"skill":{"request":{"name":"order_status","arguments":"{\"order_id\":\"A1001\"}","reason":"only a delivered order can be refunded","expected_schema":null,"max_depth":null,"idempotency_key":null},"reply":{"Ok":{"currency":"USD","items":["Stovetop kettle","Tea strainer"],"order_id":"A1001","status":"delivered","total":"59.90","tracking_number":"TRK-48210937"}}}},{"state":{"scope":"skill","op":{"set":{"key":"refund/A1001","value":"{\"amount\":\"59.90\",\"currency\":\"USD\",\"reason\":null}"}},"reply":{"Ok":"done"}}}]}');
INSERT INTO "calls" VALUES('01a2ada0a77d754ab43b7ea000aef107','stored',1798209316733846,'order_status','ada',NULL,NULL,'{"call_id":"01a2ada0a77d754ab43b7ea000aef107","trace_id":"stored","parent_call_id":"01a2ada0a75971689e10ca6719eabe2c","skill":"order_status","version":"1.0.0","digest":"sha256:11e5b5146fb5e442e66dfbebfc7c46e46f651cd42886e6d6b246265675b07ff7","actor":"skill","user":"ada","duration_us":6641,"stage":"completed","verified":true,"arguments":{"order_id":"A1001"},"end":{"result":{"currency":"USD","items":["Stovetop kettle","Tea strainer"],"order_id":"A1001","status":"delivered","total":"59.90","tracking_number":"TRK-48210937"}},"notes":{"rule":"no rule denies it","adapter":"extension","reason":"only a delivered order can be refunded","arm":null,"repairs":[],"permissions":[],"lock_wait_ms":0.023,"repeat_of":null,"logs":[]}}','{}');
INSERT INTO "calls" VALUES('01a2ada0a7a3721b998cc7bac0c9e165','01a2ada0a7a3721b998cc7bbfb85e624',1798209316771455,'absent',NULL,NULL,'unknown_skill','{"call_id":"01a2ada0a7a3721b998cc7bac0c9e165","trace_id":"01a2ada0a7a3721b998cc7bbfb85e624","skill":"absent","version":null,"digest":null,"actor":"human","duration_us":2986,"stage":null,"verified":false,"arguments":{},"end":{"error":{"failure":{"kind":"unknown_skill","message":"There is no skill named `absent`."},"detail":null}},"notes":{"rule":null,"adapter":null,"reason":null,"arm":null,"repairs":[],"permissions":[],"lock_wait_ms":null,"repeat_of":null,"logs":[]}}',NULL);
CREATE TABLE claims (
        key TEXT PRIMARY KEY, request TEXT NOT NULL, owner TEXT, claimed_at BIGINT NOT NULL,
        outcome TEXT
    );
CREATE TABLE deployments (
        skill TEXT PRIMARY KEY, revision BIGINT NOT NULL, document TEXT NOT NULL
    );
INSERT INTO "deployments" VALUES('greeting',2,'{"stable":"1.0.0","earlier":[],"canary":{"id":"01a2ada0a7177716a04d2eed6a87d789","version":"2.0.0","against":"1.0.0","percent":10,"schedule":null,"started_at":{"secs_since_epoch":1798209316,"nanos_since_epoch":631966945},"phase":0,"phase_started_at":{"secs_since_epoch":1798209316,"nanos_since_epoch":631966945}},"ended":null,"rolled_back":false,"reason":"2.0.0 was started at 10% by ops.","disabled":null}');
INSERT INTO "deployments" VALUES('order_status',1,'{"stable":null,"earlier":[],"canary":null,"ended":null,"rolled_back":false,"reason":null,"disabled":"maintenance"}');
CREATE TABLE events (
        skill TEXT NOT NULL, revision BIGINT NOT NULL, at BIGINT NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (skill, revision)
    );
INSERT INTO "events" VALUES('greeting',1,1798209316589287,'["ops","deploy","1.0.0 was deployed by ops: first."]');
INSERT INTO "events" VALUES('greeting',2,1798209316631966,'["ops","start","2.0.0 was started at 10% by ops."]');
INSERT INTO "events" VALUES('order_status',1,1798209316802847,'["ops","disable","It was disabled by ops: maintenance."]');
CREATE TABLE generation (value BIGINT NOT NULL);
INSERT INTO "generation" VALUES(3);
CREATE TABLE state (
        owner TEXT NOT NULL, skill TEXT NOT NULL, key BLOB NOT NULL, value BLOB NOT NULL,
        PRIMARY KEY (owner, skill, key)
    );
INSERT INTO "state" VALUES('','refund_order',X'726566756E642F4131303031',X'7B22616D6F756E74223A2235392E3930222C2263757272656E6379223A22555344222C22726561736F6E223A6E756C6C7D');
CREATE TABLE tallied (rollout TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (rollout, key));
CREATE TABLE tallies (
        rollout TEXT NOT NULL, name TEXT NOT NULL, value BIGINT NOT NULL,
        PRIMARY KEY (rollout, name)
    );
CREATE TABLE versions (
        skill TEXT NOT NULL, version TEXT NOT NULL, digest TEXT NOT NULL, files TEXT NOT NULL,
        PRIMARY KEY (skill, version)
    );
INSERT INTO "versions" VALUES('greeting','1.0.0','sha256:189e47e30fcbf174c751633f3b68daa43c48b0d4257d8ab067338200fb4d0965','{"SKILL.md":"sha256:ad1ba28e2fbe739ad22d892686f2cb4682442563b29704acb652217c41e66ebc","note.txt":"sha256:6d1663cfde8d2df8419d759f8f37a3e9ad62718e6df424a0ba08c860222808e6"}');
INSERT INTO "versions" VALUES('greeting','2.0.0','sha256:263c8f87436eb4d1bdd2ca4988e15c9ef276bf698ac065826e562ea9e69c6e2e','{"SKILL.md":"sha256:c24488e6b4908a133a0d4f0e76a1f8400062bb95ca6e2191de9f6d2b6aa7136b","note.txt":"sha256:6480266b7d4df621be136e30eae9bb84506a431bbb1965d9b7190373c2ed04af"}');
CREATE INDEX claims_by_time ON claims (claimed_at);
CREATE UNIQUE INDEX approvals_pending ON approvals (fingerprint) WHERE approved_by IS NULL;
CREATE INDEX approvals_by_fingerprint ON approvals (fingerprint);
CREATE INDEX approvals_by_time ON approvals (requested_at);
CREATE INDEX calls_by_time ON calls (started_at);
CREATE INDEX calls_by_trace ON calls (trace_id);
CREATE INDEX calls_by_skill ON calls (skill, started_at);
CREATE INDEX calls_by_owner ON calls (owner, started_at) WHERE owner IS NOT NULL;
CREATE INDEX calls_by_conversation ON calls (conversation, started_at)
        WHERE conversation IS NOT NULL;
CREATE INDEX calls_failed ON calls (started_at) WHERE error IS NOT NULL;
COMMIT;

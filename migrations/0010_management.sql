-- Names are copied into the audit log, so that a record outlives a rename or a removal.
ALTER TABLE audit ADD COLUMN owner_id TEXT;
ALTER TABLE audit ADD COLUMN actor_name TEXT;
ALTER TABLE audit ADD COLUMN target_name TEXT;
-- A hash of the caller's Idempotency-Key. A repeated change breaks the index, and so is rolled back.
ALTER TABLE audit ADD COLUMN request_hash TEXT;
CREATE UNIQUE INDEX audit_by_request ON audit (request_hash) WHERE request_hash IS NOT NULL;

-- Older records get today's names. A key that is gone is known from the record of its creation.
CREATE TABLE audit_names (id TEXT PRIMARY KEY, name TEXT, owner_id TEXT, owner_name TEXT);
INSERT INTO audit_names SELECT k.id, k.name, p.id, p.name FROM keys k JOIN people p ON p.id = k.owner_id;
INSERT INTO audit_names SELECT id, NULL, id, name FROM people;
INSERT OR IGNORE INTO audit_names
  SELECT target, detail ->> 'name', detail ->> 'ownerId', coalesce(detail ->> 'email', detail ->> 'name')
    FROM audit WHERE action = 'key.create';
UPDATE audit SET owner_id = n.owner_id, actor_name = n.owner_name FROM audit_names n WHERE n.id = actor;
UPDATE audit SET owner_id = p.id, actor_name = p.name FROM people p WHERE p.email = actor AND p.tenant_id = audit.tenant_id;
UPDATE audit SET target_name = iif(n.name != n.owner_name, n.name || ' of ' || n.owner_name, n.owner_name)
  FROM audit_names n WHERE n.id = target;
DROP TABLE audit_names;

-- Right to about an hour. Those who were here before it was recorded start from now.
ALTER TABLE people ADD COLUMN signed_on_at INTEGER;
UPDATE people SET signed_on_at = 1000 * strftime('%s', 'now') WHERE email IS NOT NULL;

ALTER TABLE webhooks ADD COLUMN name TEXT;

-- The later saves of a fact. When its first saver's content is deleted, it passes to the next.
CREATE TABLE fact_repeats (
  fact_seq INTEGER NOT NULL REFERENCES facts (seq) ON DELETE CASCADE,
  tenant_id TEXT NOT NULL,
  owner_id TEXT NOT NULL,
  client TEXT NOT NULL,
  conversation_id TEXT,
  saved_at INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX fact_repeats_by_fact ON fact_repeats (fact_seq, owner_id, coalesce(conversation_id, ''));
CREATE INDEX fact_repeats_by_owner ON fact_repeats (tenant_id, owner_id);

-- The expiry that a superseded fact had, in case its successor is deleted with its author.
ALTER TABLE facts ADD COLUMN former_expires_at INTEGER;

CREATE TRIGGER facts_restored AFTER UPDATE OF gist ON facts WHEN old.gist IS NULL AND new.gist IS NOT NULL
BEGIN
  INSERT INTO fact_counts (tenant_id, project, facts) VALUES (new.tenant_id, new.project, 1)
    ON CONFLICT (tenant_id, project) DO UPDATE SET facts = facts + 1;
END;

-- A request that was running when its conversation was deleted must not bring it back.
CREATE INDEX audit_by_deletion ON audit (tenant_id, target) WHERE action = 'conversation.delete';
CREATE VIEW deleted_conversations AS SELECT tenant_id, target AS id FROM audit WHERE action = 'conversation.delete';

CREATE TRIGGER conversations_stay_deleted BEFORE INSERT ON conversations
  WHEN EXISTS (SELECT 1 FROM deleted_conversations WHERE tenant_id = new.tenant_id AND id = new.id)
BEGIN
  SELECT RAISE(IGNORE);
END;

CREATE TRIGGER journals_stay_deleted BEFORE INSERT ON journals
  WHEN EXISTS (SELECT 1 FROM deleted_conversations WHERE tenant_id = new.tenant_id AND id = new.conversation_id)
BEGIN
  SELECT RAISE(IGNORE);
END;

CREATE TRIGGER evidence_stays_deleted BEFORE INSERT ON learn_conversations
  WHEN EXISTS (SELECT 1 FROM deleted_conversations WHERE tenant_id = new.tenant_id AND id = new.id)
BEGIN
  SELECT RAISE(IGNORE);
END;

CREATE TRIGGER sightings_stay_deleted BEFORE INSERT ON sightings
  WHEN EXISTS (SELECT 1 FROM deleted_conversations WHERE tenant_id = new.tenant_id AND id = new.conversation_id)
BEGIN
  SELECT RAISE(IGNORE);
END;

-- An agent that goes on resends a deleted conversation's results, under the same journal shard.
CREATE TABLE deleted_originals (
  tenant_id TEXT NOT NULL,
  owner_id TEXT NOT NULL,
  shard TEXT NOT NULL,
  ref TEXT NOT NULL,
  deleted_at INTEGER NOT NULL,
  PRIMARY KEY (tenant_id, owner_id, shard, ref)
) STRICT, WITHOUT ROWID;

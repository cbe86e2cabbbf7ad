CREATE TABLE facts (
  -- Also the fact's rowid in fact_terms.
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL,
  tenant_id TEXT NOT NULL,
  project TEXT NOT NULL,
  sealed_text TEXT NOT NULL,
  -- A keyed hash of the project and the wording that duplicates share. Null once superseded.
  gist TEXT UNIQUE,
  owner_id TEXT NOT NULL,
  client TEXT NOT NULL,
  conversation_id TEXT,
  saved_at INTEGER NOT NULL,
  times_saved INTEGER NOT NULL DEFAULT 1,
  expires_at INTEGER,
  superseded_by TEXT,
  UNIQUE (tenant_id, id)
) STRICT;
CREATE INDEX facts_by_project ON facts (tenant_id, project);
CREATE INDEX facts_by_expiry ON facts (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX facts_by_conversation ON facts (conversation_id) WHERE conversation_id IS NOT NULL;

-- Holds keyed hashes of each current fact's words, never the words.
CREATE VIRTUAL TABLE fact_terms USING fts5 (terms, content = '', contentless_delete = 1, tokenize = 'ascii');

CREATE TABLE fact_counts (
  tenant_id TEXT NOT NULL,
  project TEXT NOT NULL,
  facts INTEGER NOT NULL,
  PRIMARY KEY (tenant_id, project)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER facts_added AFTER INSERT ON facts
BEGIN
  INSERT INTO fact_counts (tenant_id, project, facts) VALUES (new.tenant_id, new.project, 1)
    ON CONFLICT (tenant_id, project) DO UPDATE SET facts = facts + 1;
END;

CREATE TRIGGER facts_superseded AFTER UPDATE OF gist ON facts WHEN old.gist IS NOT NULL AND new.gist IS NULL
BEGIN
  DELETE FROM fact_terms WHERE rowid = old.seq;
  UPDATE fact_counts SET facts = facts - 1 WHERE tenant_id = old.tenant_id AND project = old.project;
END;

CREATE TRIGGER facts_removed AFTER DELETE ON facts WHEN old.gist IS NOT NULL
BEGIN
  DELETE FROM fact_terms WHERE rowid = old.seq;
  UPDATE fact_counts SET facts = facts - 1 WHERE tenant_id = old.tenant_id AND project = old.project;
END;

-- Every conversation of a tenant that learns, failing or not: each would pay a rule's rent.
CREATE TABLE learn_conversations (
  tenant_id TEXT NOT NULL,
  id TEXT NOT NULL,
  owner_id TEXT NOT NULL,
  project TEXT NOT NULL,
  client TEXT NOT NULL,
  started_at INTEGER NOT NULL,
  last_at INTEGER NOT NULL,
  requests INTEGER NOT NULL,
  PRIMARY KEY (tenant_id, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE sightings (
  tenant_id TEXT NOT NULL,
  conversation_id TEXT NOT NULL,
  -- A keyed hash of the failure, so that a retried request does not count it again.
  id TEXT NOT NULL,
  rule_id TEXT NOT NULL,
  at INTEGER NOT NULL,
  wasted_tokens INTEGER NOT NULL,
  -- The lesson and its quotations.
  sealed TEXT NOT NULL,
  PRIMARY KEY (tenant_id, conversation_id, id),
  FOREIGN KEY (tenant_id, conversation_id) REFERENCES learn_conversations (tenant_id, id) ON DELETE CASCADE
) STRICT;
CREATE INDEX sightings_by_rule ON sightings (tenant_id, rule_id, at);

CREATE TABLE rule_decisions (
  tenant_id TEXT NOT NULL,
  rule_id TEXT NOT NULL,
  sealed TEXT NOT NULL,
  PRIMARY KEY (tenant_id, rule_id)
) STRICT;

-- Which Durable Object holds each conversation's journal, so that it can be counted and deleted.
CREATE TABLE journals (
  tenant_id TEXT NOT NULL,
  conversation_id TEXT NOT NULL,
  owner_id TEXT NOT NULL,
  shard TEXT NOT NULL,
  jurisdiction TEXT,
  rewritten INTEGER NOT NULL,
  seen_at INTEGER NOT NULL,
  expires_at INTEGER NOT NULL,
  PRIMARY KEY (tenant_id, conversation_id)
) WITHOUT ROWID;

CREATE INDEX journals_by_shard ON journals (shard);
CREATE INDEX journals_by_expiry ON journals (expires_at);

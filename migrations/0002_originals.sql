-- An original and the view that stood in for it are two rows, so that either can be saved alone.
CREATE TABLE originals (
  id INTEGER PRIMARY KEY,
  tenant_id TEXT NOT NULL,
  owner_id TEXT NOT NULL,
  ref TEXT NOT NULL,
  kind TEXT NOT NULL CHECK (kind IN ('text', 'view')),
  saved_at INTEGER NOT NULL,
  expires_at INTEGER NOT NULL,
  -- Set when expires_at was brought forward, so that a KV value would outlive its row.
  shortened INTEGER NOT NULL DEFAULT 0,
  bytes INTEGER NOT NULL,
  -- Exactly one of these says where the sealed content is.
  kv_key TEXT,
  body BLOB,
  UNIQUE (tenant_id, ref, owner_id, kind)
);
CREATE INDEX originals_by_expiry ON originals (expires_at);

-- Content is shared by an owner's conversations, and erasing any one of them must find it.
CREATE TABLE original_uses (
  original_id INTEGER NOT NULL REFERENCES originals (id) ON DELETE CASCADE,
  conversation_id TEXT NOT NULL,
  PRIMARY KEY (original_id, conversation_id)
) WITHOUT ROWID;
CREATE INDEX original_uses_by_conversation ON original_uses (conversation_id);

-- A copy of a KV value, in pieces, that is read until KV has had time to spread it.
CREATE TABLE original_bridges (
  kv_key TEXT NOT NULL,
  piece INTEGER NOT NULL,
  drop_at INTEGER NOT NULL,
  body BLOB NOT NULL,
  PRIMARY KEY (kv_key, piece)
);

-- A running total, so that checking the quota reads one row.
CREATE TABLE original_usage (tenant_id TEXT PRIMARY KEY, bytes INTEGER NOT NULL) WITHOUT ROWID;

CREATE TRIGGER originals_added AFTER INSERT ON originals
BEGIN
  INSERT INTO original_usage (tenant_id, bytes) VALUES (new.tenant_id, new.bytes)
    ON CONFLICT (tenant_id) DO UPDATE SET bytes = bytes + new.bytes;
END;

CREATE TRIGGER originals_resized AFTER UPDATE OF bytes ON originals WHEN new.bytes <> old.bytes
BEGIN
  UPDATE original_usage SET bytes = bytes + new.bytes - old.bytes WHERE tenant_id = new.tenant_id;
END;

CREATE TRIGGER originals_removed AFTER DELETE ON originals
BEGIN
  UPDATE original_usage SET bytes = bytes - old.bytes WHERE tenant_id = old.tenant_id;
  DELETE FROM original_bridges WHERE kv_key = old.kv_key;
END;

-- Calls that reach no provider, and so are not in the ledger: compress, retrieve and recall.
CREATE TABLE tool_usage (
  tenant_id TEXT NOT NULL,
  day TEXT NOT NULL,
  owner_id TEXT NOT NULL,
  tool TEXT NOT NULL,
  calls INTEGER NOT NULL,
  tokens_in INTEGER NOT NULL,
  tokens_out INTEGER NOT NULL,
  PRIMARY KEY (tenant_id, day, owner_id, tool)
) WITHOUT ROWID;

-- An original's first view and first conversation go in its own row. Later ones get rows as before.
ALTER TABLE originals ADD COLUMN conversation_id TEXT;
ALTER TABLE originals ADD COLUMN view_id TEXT;
ALTER TABLE originals ADD COLUMN view_body BLOB;

-- This takes the place of the index on expiry, and writes one row for 256 originals instead of one for each.
CREATE TABLE original_expiries (
  -- The originals whose id, divided by 256, is this.
  block INTEGER PRIMARY KEY,
  -- None of them expires earlier.
  earliest INTEGER NOT NULL
);
INSERT INTO original_expiries SELECT id / 256, min(expires_at) FROM originals GROUP BY 1;
DROP INDEX originals_by_expiry;

CREATE TRIGGER originals_dated AFTER INSERT ON originals
BEGIN
  INSERT INTO original_expiries VALUES (new.id / 256, new.expires_at)
    ON CONFLICT (block) DO UPDATE SET earliest = excluded.earliest WHERE excluded.earliest < earliest;
END;

CREATE TRIGGER originals_shortened AFTER UPDATE OF expires_at ON originals
BEGIN
  UPDATE original_expiries SET earliest = new.expires_at WHERE block = new.id / 256 AND new.expires_at < earliest;
END;

-- original_usage now holds the originals up to this id. Later ones are added to it 64 at a time.
CREATE TABLE originals_counted (id INTEGER NOT NULL);
INSERT INTO originals_counted SELECT coalesce(max(id), 0) FROM originals;

DROP TRIGGER originals_added;
DROP TRIGGER originals_resized;
DROP TRIGGER originals_removed;

CREATE TRIGGER originals_added AFTER INSERT ON originals WHEN new.id >= (SELECT id FROM originals_counted) + 64
BEGIN
  INSERT INTO original_usage (tenant_id, bytes)
    SELECT tenant_id, sum(bytes) FROM originals NOT INDEXED WHERE id > (SELECT id FROM originals_counted) GROUP BY 1
    ON CONFLICT (tenant_id) DO UPDATE SET bytes = bytes + excluded.bytes;
  UPDATE originals_counted SET id = new.id;
END;

CREATE TRIGGER originals_resized AFTER UPDATE OF bytes ON originals
  WHEN new.bytes <> old.bytes AND new.id <= (SELECT id FROM originals_counted)
BEGIN
  UPDATE original_usage SET bytes = bytes + new.bytes - old.bytes WHERE tenant_id = new.tenant_id;
END;

CREATE TRIGGER originals_removed AFTER DELETE ON originals
BEGIN
  UPDATE original_usage SET bytes = bytes - old.bytes
    WHERE tenant_id = old.tenant_id AND old.id <= (SELECT id FROM originals_counted);
  DELETE FROM original_bridges WHERE kv_key = old.kv_key;
  -- SQLite gives the ids of deleted last rows to new ones, which must not pass for counted.
  UPDATE originals_counted SET id = coalesce((SELECT max(id) FROM originals), 0)
    WHERE id > coalesce((SELECT max(id) FROM originals), 0);
END;

-- Who and what each request was for. Tags are a JSON object with its names in order.
ALTER TABLE keys ADD COLUMN tags TEXT NOT NULL DEFAULT '{}';

-- Names are copied as they were at the time, so that a report outlives a rename or a removal.
ALTER TABLE ledger ADD COLUMN owner_name TEXT;
ALTER TABLE ledger ADD COLUMN tags TEXT;
ALTER TABLE ledger ADD COLUMN session_id TEXT;

ALTER TABLE conversations ADD COLUMN owner_name TEXT;
ALTER TABLE conversations ADD COLUMN tags TEXT;
ALTER TABLE conversations ADD COLUMN session_id TEXT;
ALTER TABLE conversations ADD COLUMN session_part TEXT;
-- Every model that it used, as the names of a JSON object.
ALTER TABLE conversations ADD COLUMN models TEXT;
CREATE INDEX conversations_by_session ON conversations (tenant_id, session_id) WHERE session_id IS NOT NULL;

UPDATE conversations SET models = changed.models
  FROM (
    SELECT tenant_id, conversation_id, json_group_object(model, 1) AS models FROM (
      SELECT DISTINCT tenant_id, conversation_id, model FROM ledger INDEXED BY ledger_by_miss
       WHERE miss_cause IS NOT NULL AND miss_cause = 'model_changed'
    ) GROUP BY tenant_id, conversation_id
  ) AS changed
 WHERE conversations.tenant_id = changed.tenant_id AND conversations.id = changed.conversation_id;

-- The start of the first message, sealed with the tenant's data key.
ALTER TABLE journals ADD COLUMN title TEXT;

-- The whole set of tags joins the key of each daily total, so a request writes no more rows for having
-- tags. SQLite cannot change a primary key, so the tables are copied. A Worker that is older than this
-- migration cannot write to them, and keeps its rows in the backlog until it is replaced.
CREATE TABLE daily_usage_tagged (
  tenant_id TEXT NOT NULL,
  day TEXT NOT NULL,
  owner_id TEXT NOT NULL,
  key_id TEXT NOT NULL,
  model TEXT NOT NULL,
  requests INTEGER NOT NULL,
  failed_requests INTEGER NOT NULL,
  estimated_requests INTEGER NOT NULL,
  priced_requests INTEGER NOT NULL,
  unpriced_requests INTEGER NOT NULL,
  subscription_requests INTEGER NOT NULL,
  subscription_tokens INTEGER NOT NULL,
  shadow_requests INTEGER NOT NULL,
  input_tokens INTEGER NOT NULL,
  cache_read_tokens INTEGER NOT NULL,
  cache_write_tokens INTEGER NOT NULL,
  cache_write_1h_tokens INTEGER NOT NULL,
  output_tokens INTEGER NOT NULL,
  tokens_before INTEGER NOT NULL,
  tokens_after INTEGER NOT NULL,
  omissions INTEGER NOT NULL,
  retrievals INTEGER NOT NULL,
  repeated_calls INTEGER NOT NULL,
  folds INTEGER NOT NULL,
  gateway_misses INTEGER NOT NULL,
  cost_usd REAL NOT NULL,
  compression_usd REAL NOT NULL,
  folds_usd REAL NOT NULL,
  stabilisation_usd REAL NOT NULL,
  lifetime_usd REAL NOT NULL,
  overhead_usd REAL NOT NULL,
  shadow_cost_usd REAL NOT NULL,
  shadow_saved_usd REAL NOT NULL,
  renewals INTEGER NOT NULL DEFAULT 0,
  renewal_cost_usd REAL NOT NULL DEFAULT 0,
  renewal_earned_usd REAL NOT NULL DEFAULT 0,
  tags TEXT NOT NULL DEFAULT '{}',
  owner_name TEXT,
  key_name TEXT,
  PRIMARY KEY (tenant_id, day, owner_id, key_id, model, tags)
) WITHOUT ROWID;
INSERT INTO daily_usage_tagged SELECT *, '{}',
  (SELECT name FROM people WHERE people.id = owner_id), (SELECT name FROM keys WHERE keys.id = key_id)
  FROM daily_usage;
DROP TABLE daily_usage;
ALTER TABLE daily_usage_tagged RENAME TO daily_usage;

CREATE TABLE daily_views_tagged (
  tenant_id TEXT NOT NULL,
  day TEXT NOT NULL,
  owner_id TEXT NOT NULL,
  key_id TEXT NOT NULL,
  model TEXT NOT NULL,
  compressor TEXT NOT NULL,
  shadow INTEGER NOT NULL,
  views INTEGER NOT NULL,
  lossy_views INTEGER NOT NULL,
  tokens_before INTEGER NOT NULL,
  tokens_after INTEGER NOT NULL,
  tags TEXT NOT NULL DEFAULT '{}',
  PRIMARY KEY (tenant_id, day, owner_id, key_id, model, compressor, shadow, tags)
) WITHOUT ROWID;
INSERT INTO daily_views_tagged SELECT *, '{}' FROM daily_views;
DROP TABLE daily_views;
ALTER TABLE daily_views_tagged RENAME TO daily_views;

CREATE TABLE daily_events_tagged (
  tenant_id TEXT NOT NULL,
  day TEXT NOT NULL,
  owner_id TEXT NOT NULL,
  key_id TEXT NOT NULL,
  model TEXT NOT NULL,
  kind TEXT NOT NULL,
  name TEXT NOT NULL,
  requests INTEGER NOT NULL,
  priced_requests INTEGER NOT NULL,
  tokens INTEGER NOT NULL,
  usd REAL NOT NULL,
  last_at INTEGER NOT NULL,
  place TEXT,
  conversation_id TEXT,
  tags TEXT NOT NULL DEFAULT '{}',
  PRIMARY KEY (tenant_id, day, owner_id, key_id, model, kind, name, tags)
) WITHOUT ROWID;
INSERT INTO daily_events_tagged SELECT *, '{}' FROM daily_events;
DROP TABLE daily_events;
ALTER TABLE daily_events_tagged RENAME TO daily_events;

-- One row per request. A dollar column is NULL, never 0, when the price is unknown.
-- Rows are swept after a few weeks; the roll-ups below, written in the same transaction, outlive them.
CREATE TABLE ledger (
  seq INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  at INTEGER NOT NULL,
  tenant_id TEXT NOT NULL,
  owner_id TEXT NOT NULL,
  key_id TEXT NOT NULL,
  conversation_id TEXT,
  turn INTEGER NOT NULL,
  upstream TEXT NOT NULL,
  protocol TEXT NOT NULL,
  client TEXT NOT NULL,
  model TEXT NOT NULL,
  mode TEXT NOT NULL,
  holdout_group TEXT,
  arm TEXT,
  status INTEGER NOT NULL,
  outcome TEXT NOT NULL,
  estimated INTEGER NOT NULL,
  subscription INTEGER NOT NULL,
  input_tokens INTEGER NOT NULL,
  cache_read_tokens INTEGER NOT NULL,
  cache_write_tokens INTEGER NOT NULL,
  cache_write_1h_tokens INTEGER NOT NULL,
  output_tokens INTEGER NOT NULL,
  tokens_before INTEGER NOT NULL,
  tokens_after INTEGER NOT NULL,
  cost_usd REAL,
  -- The parts of a real saving. What shadow mode would have saved is only in shadow_saved_usd.
  compression_usd REAL,
  folds_usd REAL,
  stabilisation_usd REAL,
  lifetime_usd REAL,
  overhead_usd REAL,
  shadow_saved_usd REAL,
  retrievals INTEGER NOT NULL,
  repeated_calls INTEGER NOT NULL,
  miss_cause TEXT,
  miss_place TEXT,
  miss_tokens INTEGER,
  miss_usd REAL,
  pause_ms INTEGER,
  latency_ms INTEGER NOT NULL,
  -- JSON: views, fold, hints and notices, where the request had any.
  detail TEXT
);
CREATE INDEX ledger_by_time ON ledger (tenant_id, at);
CREATE INDEX ledger_by_owner ON ledger (tenant_id, owner_id, at);
CREATE INDEX ledger_by_conversation ON ledger (tenant_id, conversation_id, at) WHERE conversation_id IS NOT NULL;
CREATE INDEX ledger_by_miss ON ledger (tenant_id, at, miss_usd, miss_tokens, miss_cause, owner_id)
  WHERE miss_cause IS NOT NULL;

-- Days are UTC, as YYYY-MM-DD. The sums are defined in src/metering/sums.ts.
CREATE TABLE daily_usage (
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
  PRIMARY KEY (tenant_id, day, owner_id, key_id, model)
) WITHOUT ROWID;

CREATE TABLE daily_views (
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
  PRIMARY KEY (tenant_id, day, owner_id, key_id, model, compressor, shadow)
) WITHOUT ROWID;

-- Cache misses by cause, client hints and notices. The place and conversation are of the latest one.
CREATE TABLE daily_events (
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
  PRIMARY KEY (tenant_id, day, owner_id, key_id, model, kind, name)
) WITHOUT ROWID;

-- The same sums again, for one whole conversation, under the labels of its first request.
CREATE TABLE conversations (
  tenant_id TEXT NOT NULL,
  id TEXT NOT NULL,
  owner_id TEXT NOT NULL,
  key_id TEXT NOT NULL,
  client TEXT NOT NULL,
  model TEXT NOT NULL,
  mode TEXT NOT NULL,
  holdout_group TEXT,
  arm TEXT,
  -- The outcome that the client reported, if it did.
  solved INTEGER,
  started_at INTEGER NOT NULL,
  last_at INTEGER NOT NULL,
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
  UNIQUE (tenant_id, id)
);
CREATE INDEX conversations_by_start ON conversations (tenant_id, started_at);
CREATE INDEX conversations_by_activity ON conversations (tenant_id, last_at);

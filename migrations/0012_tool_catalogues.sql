-- What deferring tools saved, and what each tool cost. A request adds no row for either.

ALTER TABLE daily_usage ADD COLUMN deferring_requests INTEGER NOT NULL DEFAULT 0;
ALTER TABLE daily_usage ADD COLUMN tool_searches INTEGER NOT NULL DEFAULT 0;
ALTER TABLE daily_usage ADD COLUMN deferral_usd REAL NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD COLUMN deferring_requests INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD COLUMN tool_searches INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD COLUMN deferral_usd REAL NOT NULL DEFAULT 0;

-- A JSON object of counters, each named after a catalogue and sometimes one of its tools.
ALTER TABLE daily_usage ADD COLUMN tool_use TEXT;

-- Each set of tools that a tenant's clients have sent: names and sizes, and no description or schema.
CREATE TABLE tool_catalogues (
  tenant_id TEXT NOT NULL,
  id TEXT NOT NULL,
  -- The last month in which it was sent, as YYYY-MM.
  used_in TEXT NOT NULL,
  -- JSON: [name, tokens, deferred] for each tool.
  tools TEXT NOT NULL,
  PRIMARY KEY (tenant_id, id)
);

-- Which tools a tenant's conversations call. It stands for a while, so that colleagues share one cached prompt.
CREATE TABLE tool_habits (
  tenant_id TEXT PRIMARY KEY,
  habits TEXT NOT NULL,
  stale_at INTEGER NOT NULL
);

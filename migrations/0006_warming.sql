-- Renewals spend a tenant's money, so tenants from before they existed keep them off until they choose.
ALTER TABLE tenants ADD COLUMN keeps_warm_by_default INTEGER NOT NULL DEFAULT 1;
UPDATE tenants SET keeps_warm_by_default = 0 WHERE id != 'local';

-- "request" is a client's. "renewal" is the gateway's own, sent in a pause.
ALTER TABLE ledger ADD COLUMN purpose TEXT NOT NULL DEFAULT 'request';

-- What renewals earned, less what they cost, is a part of lifetime_usd.
ALTER TABLE daily_usage ADD COLUMN renewals INTEGER NOT NULL DEFAULT 0;
ALTER TABLE daily_usage ADD COLUMN renewal_cost_usd REAL NOT NULL DEFAULT 0;
ALTER TABLE daily_usage ADD COLUMN renewal_earned_usd REAL NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD COLUMN renewals INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD COLUMN renewal_cost_usd REAL NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD COLUMN renewal_earned_usd REAL NOT NULL DEFAULT 0;

-- How long each owner pauses, as JSON. The row with an empty owner is for the whole tenant.
CREATE TABLE pause_counts (
  tenant_id TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
  owner_id TEXT NOT NULL,
  counts TEXT NOT NULL,
  PRIMARY KEY (tenant_id, owner_id)
) STRICT, WITHOUT ROWID;

-- Where a renewal was refused, or wrote the cache instead of reading it.
CREATE TABLE renewal_backoffs (
  tenant_id TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
  upstream TEXT NOT NULL,
  model TEXT NOT NULL,
  failures INTEGER NOT NULL,
  until INTEGER NOT NULL,
  PRIMARY KEY (tenant_id, upstream, model)
) STRICT, WITHOUT ROWID;

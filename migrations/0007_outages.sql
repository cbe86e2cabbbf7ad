-- Models that keep failing at an upstream. A row goes when the upstream answers again.
CREATE TABLE outages (
  tenant_id TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
  upstream TEXT NOT NULL,
  model TEXT NOT NULL,
  since INTEGER NOT NULL,
  failed_at INTEGER NOT NULL,
  -- The latest status, or 0 if no response came.
  status INTEGER NOT NULL,
  PRIMARY KEY (tenant_id, upstream, model)
) STRICT, WITHOUT ROWID;

-- The OpenTelemetry collector that a tenant's spans are sent to.
CREATE TABLE collectors (
  tenant_id TEXT PRIMARY KEY REFERENCES tenants (id) ON DELETE CASCADE,
  -- The address, headers and encoding, sealed with the tenant's data key.
  target TEXT NOT NULL,
  last_result TEXT,
  -- Since when every export has had that result.
  last_result_since INTEGER
) STRICT, WITHOUT ROWID;

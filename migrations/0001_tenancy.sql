-- Times are milliseconds since the epoch. Policy, settings and limits are JSON objects that hold
-- only what was set, so that a default can change without a migration.

CREATE TABLE deployment (
  id TEXT PRIMARY KEY CHECK (id = 'deployment'),
  policy TEXT NOT NULL DEFAULT '{}',
  pause TEXT NOT NULL DEFAULT '{}',
  swept_at INTEGER
) STRICT;
INSERT INTO deployment (id) VALUES ('deployment');

CREATE TABLE tenants (
  id TEXT PRIMARY KEY,
  name TEXT NOT NULL,
  -- The tenant's data key, wrapped by the deployment's secret, and a fingerprint of that secret.
  data_key TEXT NOT NULL,
  wrapped_by TEXT NOT NULL,
  policy TEXT NOT NULL DEFAULT '{}',
  pause TEXT NOT NULL DEFAULT '{}',
  settings TEXT NOT NULL DEFAULT '{}',
  limits TEXT NOT NULL DEFAULT '{}',
  created_at INTEGER NOT NULL
) STRICT;

-- The people and apps that own keys. The role applies when they sign on by e-mail address.
CREATE TABLE people (
  id TEXT PRIMARY KEY,
  tenant_id TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
  name TEXT NOT NULL,
  email TEXT,
  role TEXT NOT NULL,
  created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX people_by_tenant ON people (tenant_id, id);
CREATE UNIQUE INDEX people_by_email ON people (email, tenant_id) WHERE email IS NOT NULL;

CREATE TABLE keys (
  id TEXT PRIMARY KEY,
  tenant_id TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
  owner_id TEXT NOT NULL REFERENCES people (id) ON DELETE CASCADE,
  -- What the key's limits are counted under. Rotation keeps it, so a new key is not a new budget.
  meter_id TEXT NOT NULL,
  hash TEXT NOT NULL UNIQUE,
  hint TEXT NOT NULL,
  name TEXT NOT NULL,
  role TEXT NOT NULL,
  models TEXT NOT NULL DEFAULT 'null',
  policy TEXT NOT NULL DEFAULT '{}',
  pause TEXT NOT NULL DEFAULT '{}',
  limits TEXT NOT NULL DEFAULT '{}',
  created_at INTEGER NOT NULL,
  expires_at INTEGER,
  revoked_at INTEGER,
  last_used_at INTEGER,
  replaces TEXT UNIQUE
) STRICT;
CREATE INDEX keys_by_tenant ON keys (tenant_id, id);
CREATE INDEX keys_by_owner ON keys (owner_id);

CREATE TABLE upstreams (
  tenant_id TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
  name TEXT NOT NULL,
  config TEXT NOT NULL,
  -- Sealed with the tenant's data key, together with the address that it was given for.
  credential TEXT,
  PRIMARY KEY (tenant_id, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE webhooks (
  id TEXT PRIMARY KEY,
  tenant_id TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
  origin TEXT NOT NULL,
  -- The full address and the signing secret, sealed: chat services put a token in the path.
  target TEXT NOT NULL,
  events TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  last_attempt_at INTEGER,
  last_result TEXT
) STRICT;
CREATE INDEX webhooks_by_tenant ON webhooks (tenant_id, id);

CREATE TABLE sign_on_domains (
  domain TEXT PRIMARY KEY,
  tenant_id TEXT NOT NULL REFERENCES tenants (id) ON DELETE CASCADE,
  role TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE sessions (
  hash TEXT PRIMARY KEY,
  -- Of the key or operator token that signed in, so that the session ends when that does.
  token_hash TEXT NOT NULL,
  expires_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- No foreign key: the record of a deletion outlives what was deleted.
CREATE TABLE audit (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  at INTEGER NOT NULL,
  tenant_id TEXT,
  actor TEXT NOT NULL,
  action TEXT NOT NULL,
  target TEXT NOT NULL,
  detail TEXT NOT NULL
) STRICT;
CREATE INDEX audit_by_tenant ON audit (tenant_id, id);
CREATE INDEX audit_by_time ON audit (at);

-- Deletions that cron must go over again. An empty owner stands for the whole tenant.
CREATE TABLE erasures (
  tenant_id TEXT NOT NULL,
  owner_id TEXT NOT NULL,
  requested_at INTEGER NOT NULL,
  PRIMARY KEY (tenant_id, owner_id)
) STRICT, WITHOUT ROWID;

-- What traffic on a flat fee would have cost at API prices. Nobody paid it, so it is never part of cost_usd.
ALTER TABLE ledger ADD COLUMN subscription_value_usd REAL;
ALTER TABLE daily_usage ADD COLUMN subscription_value_usd REAL NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD COLUMN subscription_value_usd REAL NOT NULL DEFAULT 0;

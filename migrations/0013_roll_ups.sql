-- A request writes only its ledger row. src/metering/roll-up.ts adds the rows after this one to the totals.
CREATE TABLE rolled_up (seq INTEGER NOT NULL);
INSERT INTO rolled_up SELECT coalesce(max(seq), 0) FROM ledger;

-- What the totals need of a request, and its row did not hold.
ALTER TABLE ledger ADD COLUMN key_name_then TEXT;
ALTER TABLE ledger ADD COLUMN session_part TEXT;
ALTER TABLE ledger ADD COLUMN omissions INTEGER;
ALTER TABLE ledger ADD COLUMN tool_use TEXT;

-- A conversation's rows are found among its owner's rows between these times, which saves writing an index.
-- Both are NULL for a conversation that is older than this migration.
ALTER TABLE conversations ADD COLUMN rows_from INTEGER;
ALTER TABLE conversations ADD COLUMN rows_to INTEGER;
DROP INDEX ledger_by_conversation;

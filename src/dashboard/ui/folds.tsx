import type { FC } from "hono/jsx";
import type { FoldAccount } from "../../metering/reports/folds.ts";
import { compact, dollars, plural } from "../format.ts";
import { Card, Named, Saving, Table } from "./basics.tsx";
import { Link } from "./figures.tsx";

const DEPTHS: Record<string, string> = {
  collapse: "Collapsed runs of reads",
  retire: "Retired old calls",
  compact: "Compacted old turns",
};

const REASONS: Record<string, string> = {
  cold: "The cache was already cold",
  rent: "Resending them had cost more than a rewrite",
  window: "The context window was nearly full",
  overflow: "The provider refused the request as too long",
  always: "The policy collapses every run",
};

/** A conversation's folds, each as an investment: the rewrite that it cost, and the rent saved since. */
export const Folds: FC<{
  folds: FoldAccount[];
  shadow: boolean;
  linkOf(requestId: string): string | undefined;
}> = ({ folds, shadow, linkOf }) => (
  <Card
    title={shadow ? "Folds that would have been made" : "Folds"}
    note="A fold pays once to rewrite the cache, and earns on every later turn that no longer resends what it set aside."
  >
    <Table
      rows={folds}
      empty="No folds"
      columns={[
        { head: "Turn", cell: (row) => <span class="name">Turn {row.turn + 1}</span> },
        {
          head: "What and why",
          kind: "long",
          cell: ({ depth, reason }) => (
            <Named name={DEPTHS[depth] ?? depth} note={REASONS[reason] ?? reason} />
          ),
        },
        {
          head: "Set aside",
          kind: "number",
          cell: (row) => (
            <Link href={linkOf(row.requestId)}>
              {plural(row.calls, "call")}, {compact(row.tokensRemoved)} tokens
            </Link>
          ),
        },
        { head: "Cost", kind: "number", cell: (row) => dollars(row.costUsd) },
        { head: "Earned since", kind: "number", cell: (row) => dollars(row.earnedUsd) },
        {
          head: "Net",
          kind: "number",
          cell: ({ earnedUsd, costUsd }) => (
            <Saving usd={earnedUsd === null ? null : earnedUsd - (costUsd ?? 0)} />
          ),
        },
      ]}
    />
  </Card>
);

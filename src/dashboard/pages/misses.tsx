import type { FC } from "hono/jsx";
import { MISS_ADVICE } from "../../metering/reports/advice.ts";
import type { Events } from "../../metering/reports/events.ts";
import { REQUEST_DAYS } from "../../metering/retention.ts";
import { compact, count, dollars, moment } from "../format.ts";
import type { Page } from "../page.ts";
import { Alert, Card, type Column, Named, Pager, Table } from "../ui/basics.tsx";
import { conversationLink } from "../ui/figures.tsx";
import { reportLink, reportQuery, ScopeTools } from "../ui/scope.tsx";
import type { Visit } from "../visit.ts";

const NO_MISSES = "No cache misses in this period";

const LOSS_COLUMNS: Column<{ tokens: number; lostUsd: number | null }>[] = [
  { head: "Tokens", kind: "number", cell: (row) => compact(row.tokens) },
  { head: "Lost", kind: "number", cell: (row) => dollars(row.lostUsd) },
];

export const Causes: FC<{ visit: Visit; misses: Events["misses"] }> = ({ visit, misses }) => (
  <Table
    rows={misses}
    empty={NO_MISSES}
    columns={[
      {
        head: "Cause and cure",
        kind: "long",
        cell: ({ cause, title, cure }) => (
          <Named name={<a href={reportLink(visit, "/misses", { cause })}>{title}</a>} note={cure} />
        ),
      },
      { head: "Requests", kind: "number", cell: (row) => count(row.requests) },
      ...LOSS_COLUMNS,
    ]}
  />
);

export const misses: Page = {
  path: "/misses",
  nav: { group: "Savings", label: "Cache misses" },
  async render(visit) {
    const { cause } = visit.query;
    const { items, nextCursor } = await visit.list("GET /api/usage/misses", {
      ...reportQuery(visit),
      cause,
    });
    const advice = Object.entries(MISS_ADVICE).find(([name]) => name === cause)?.[1];
    const rows = items.flatMap((request) => (request.miss ? [{ ...request, ...request.miss }] : []));
    return {
      title: "Cache misses",
      intro: `Single requests, costliest first. They are kept for ${REQUEST_DAYS} days.`,
      tools: <ScopeTools visit={visit} keyName={items[0]?.keyName} />,
      body: (
        <>
          {advice && (
            <Alert tone={cause === "gateway" ? "bad" : "info"} title={advice.title}>
              {advice.cure}
            </Alert>
          )}
          <Card>
            <Table
              rows={rows}
              empty={NO_MISSES}
              columns={[
                {
                  head: "Cause and place",
                  kind: "long",
                  cell: (row) => (
                    <Named
                      name={<a href={visit.here({ cause: row.cause })}>{MISS_ADVICE[row.cause].title}</a>}
                      note={row.place}
                    />
                  ),
                },
                { head: "Key", cell: (row) => <Named name={row.keyName ?? row.keyId} note={row.model} /> },
                {
                  head: "Request",
                  cell: ({ conversationId, id, at }) =>
                    conversationId ? (
                      <a href={`${conversationLink(visit, conversationId)}#${id}`}>{moment(at)}</a>
                    ) : (
                      moment(at)
                    ),
                },
                ...LOSS_COLUMNS,
              ]}
            />
          </Card>
          <Pager visit={visit} next={nextCursor} />
        </>
      ),
    };
  },
};

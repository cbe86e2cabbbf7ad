import type { FC } from "hono/jsx";
import { MISS_ADVICE } from "../../metering/reports/advice.ts";
import type { Events } from "../../metering/reports/events.ts";
import { REQUEST_DAYS } from "../../metering/retention.ts";
import { withLabels } from "../fields.ts";
import { compact, count, dollars, moment, plural } from "../format.ts";
import type { Page } from "../page.ts";
import { conversationLink, reportLink, timedQuery } from "../scope.ts";
import { Alert, Card, type Column, Named, Pager, Table } from "../ui/basics.tsx";
import { placeOf } from "../ui/happenings.tsx";
import { choicesOf, Filters, ScopeTools } from "../ui/scope.tsx";
import type { Visit } from "../visit.ts";

const NO_MISSES = "No cache misses in this period";

function lossColumns(head: string): Column<{ tokens: number; lostUsd: number | null }>[] {
  return [
    { head: "Tokens", kind: "number", cell: (row) => compact(row.tokens) },
    { head, kind: "number", cell: (row) => dollars(row.lostUsd) },
  ];
}

/** No cache could have served a first request, so those are mentioned and not counted as lost. */
export const Causes: FC<{ visit: Visit; misses: Events["misses"] }> = ({ visit, misses }) => (
  <>
    <Table
      rows={misses.filter(({ expected }) => !expected)}
      empty={NO_MISSES}
      columns={[
        {
          head: "Cause and cure",
          kind: "long",
          cell: ({ cause, title, cure }) => (
            <Named
              name={<a href={reportLink(visit, "/misses", { cause })}>{title}</a>}
              note={withLabels(cure)}
            />
          ),
        },
        { head: "Requests", kind: "number", cell: (row) => count(row.requests) },
        ...lossColumns("Lost"),
      ]}
    />
    {misses
      .filter(({ expected }) => expected)
      .map(({ cause, requests, tokens }) => (
        <p class="muted">
          Not counted:{" "}
          <a href={reportLink(visit, "/misses", { cause })}>{plural(requests, "first request")}</a>, with{" "}
          {compact(tokens)} tokens that no cache could have held yet.
        </p>
      ))}
  </>
);

export const misses: Page = {
  path: "/misses",
  nav: { group: "Savings", label: "Cache misses" },
  async render(visit) {
    const { cause } = visit.query;
    const [{ items, nextCursor }, choices] = await Promise.all([
      visit.list("GET /api/usage/misses", {
        ...timedQuery(visit),
        cause,
        expected: cause ? undefined : false,
      }),
      choicesOf(visit),
    ]);
    const advice = Object.entries(MISS_ADVICE).find(([name]) => name === cause)?.[1];
    const rows = items.flatMap((request) => (request.miss ? [{ ...request, ...request.miss }] : []));
    return {
      title: "Cache misses",
      intro: (
        <>
          Single requests, costliest first. They are kept for {REQUEST_DAYS} days.{" "}
          {!cause && (
            <>
              <a href={visit.here({ cause: "first_request" })}>First requests</a> are expected, and left out.
            </>
          )}
        </>
      ),
      tools: <ScopeTools visit={visit} />,
      body: (
        <>
          <Filters
            visit={visit}
            choices={choices}
            timeZone={visit.timeZone}
            own={{ cause: advice && `Cause: ${advice.title}` }}
          />
          {advice && (
            <Alert tone={cause === "gateway" ? "bad" : "info"} title={advice.title}>
              {withLabels(advice.cure)}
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
                      note={placeOf(row)}
                    />
                  ),
                },
                {
                  head: "Person",
                  kind: "whole",
                  cell: (row) => <Named name={row.ownerName ?? "Unknown"} note={row.model} />,
                },
                {
                  head: "Request",
                  cell: ({ conversationId, id, at }) =>
                    conversationId ? (
                      <a href={conversationLink(visit, conversationId, id)}>{moment(at, visit.timeZone)}</a>
                    ) : (
                      moment(at, visit.timeZone)
                    ),
                },
                ...lossColumns(cause === "first_request" ? "Cost of caching" : "Lost"),
              ]}
            />
          </Card>
          <Pager visit={visit} next={nextCursor} />
        </>
      ),
    };
  },
};

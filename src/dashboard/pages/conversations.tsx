import type { FC } from "hono/jsx";
import type { Conversation } from "../../metering/reports/conversations.ts";
import { moment } from "../format.ts";
import type { Page } from "../page.ts";
import { Badge, Card, Named, Pager, Segments, Table } from "../ui/basics.tsx";
import { conversationLink, FIGURE_COLUMNS } from "../ui/figures.tsx";
import { reportQuery, ScopeTools } from "../ui/scope.tsx";

export const Labels: FC<{ conversation: Conversation }> = ({
  conversation: { mode, group, arm, solved },
}) => (
  <span class="badges">
    {group === "holdout" ? <Badge tone="info">holdout</Badge> : <Badge>{mode}</Badge>}
    {arm !== null && <Badge>arm: {arm}</Badge>}
    {solved !== null && <Badge tone={solved ? "good" : "bad"}>{solved ? "solved" : "not solved"}</Badge>}
  </span>
);

export const conversations: Page = {
  path: "/conversations",
  nav: { group: "Savings", label: "Conversations" },
  async render(visit) {
    const { sort = "recent" } = visit.query;
    const query = reportQuery(visit);
    const { items, nextCursor } = await visit.list("GET /api/conversations", { ...query, sort });
    return {
      title: "Conversations",
      tools: (
        <>
          <Segments
            visit={visit}
            name="sort"
            label="Order"
            current={sort}
            options={{ recent: "Recent", cost: "Costliest" }}
          />
          <ScopeTools visit={visit} keyName={items[0]?.keyName} />
          <a class="button" href={visit.address("GET /api/usage/export", { ...query, by: "conversation" })}>
            Export CSV
          </a>
        </>
      ),
      body: (
        <>
          <Card>
            <Table
              rows={items}
              empty="No conversations in this period"
              columns={[
                {
                  head: "Conversation",
                  kind: "long",
                  cell: (row) => (
                    <Named
                      name={<a href={conversationLink(visit, row.id)}>{moment(row.lastAt)}</a>}
                      note={`${row.keyName ?? row.keyId} · ${row.model}`}
                    />
                  ),
                },
                { head: "Labels", cell: (row) => <Labels conversation={row} /> },
                ...FIGURE_COLUMNS,
              ]}
            />
          </Card>
          <Pager visit={visit} next={nextCursor} />
        </>
      ),
    };
  },
};

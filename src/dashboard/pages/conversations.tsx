import type { FC } from "hono/jsx";
import type { Item } from "../../api/client.ts";
import { moment } from "../format.ts";
import type { Page } from "../page.ts";
import { conversationLink, timedQuery } from "../scope.ts";
import { Badge, Card, Named, Pager, Segments, Table } from "../ui/basics.tsx";
import { FIGURE_COLUMNS } from "../ui/figures.tsx";
import { choicesOf, Filters, Kept, ScopeTools } from "../ui/scope.tsx";
import type { Visit } from "../visit.ts";

type Conversation = Item<"GET /api/conversations">;

const SESSION_PARTS = { main: undefined, subagent: "subagent", side: "side request" };

/** The list and the conversation's own page call it the same. */
export function nameOf(visit: Visit, { title, startedAt }: Conversation): string {
  return title ?? `Conversation of ${moment(startedAt, visit.timeZone)}`;
}

export const Labels: FC<{ conversation: Conversation }> = ({ conversation }) => {
  const { mode, group, arm, solved, sessionPart, failedRequests, requests } = conversation;
  const part = sessionPart && SESSION_PARTS[sessionPart];
  return (
    <span class="badges">
      {group === "holdout" ? <Badge tone="info">holdout</Badge> : <Badge>{mode}</Badge>}
      {part && <Badge>{part}</Badge>}
      {arm !== null && <Badge>arm: {arm}</Badge>}
      {failedRequests > 0 && (
        <Badge tone="bad">{failedRequests === requests ? "failed" : `${failedRequests} failed`}</Badge>
      )}
      {solved !== null && <Badge tone={solved ? "good" : "bad"}>{solved ? "solved" : "not solved"}</Badge>}
    </span>
  );
};

export const ConversationTable: FC<{ visit: Visit; rows: Conversation[]; empty: string }> = (props) => {
  const { visit, rows, empty } = props;
  const noteOf = ({ ownerName, tags, models, lastAt }: Conversation): string =>
    [moment(lastAt, visit.timeZone), ownerName, tags.repo, models.join(", ")].filter(Boolean).join(" · ");
  return (
    <Table
      rows={rows}
      empty={empty}
      columns={[
        {
          head: "Conversation",
          kind: "long",
          cell: (row) => (
            <Named
              name={<a href={conversationLink(visit, row.id)}>{nameOf(visit, row)}</a>}
              note={noteOf(row)}
            />
          ),
        },
        { head: "Labels", kind: "whole", cell: (row) => <Labels conversation={row} /> },
        ...FIGURE_COLUMNS.slice(0, 3),
      ]}
    />
  );
};

const Search: FC<{ visit: Visit }> = ({ visit }) => {
  const { search, failed, ownerId } = visit.query;
  const own = visit.me.ownerId;
  return (
    <div class="tools">
      <form class="search" method="get" aria-label="Find a conversation">
        <Kept visit={visit} fields={["search"]} />
        <input
          type="search"
          name="search"
          value={search}
          maxlength={200}
          aria-label="Search"
          placeholder={`${visit.me.role === "viewer" ? "Person" : "Title, person"}, repository, model or id`}
        />
        <button type="submit">Search</button>
      </form>
      {own && own !== ownerId && visit.me.role === "admin" && (
        <a class="button" href={visit.here({ ownerId: own })}>
          Mine
        </a>
      )}
      {!failed && (
        <a class="button" href={visit.here({ failed: "true" })}>
          Failed
        </a>
      )}
    </div>
  );
};

function emptyText({ query }: Visit, more: boolean): string {
  if (more) return "None of these match. The next page looks further";
  return query.search ? "No conversations in this period match" : "No conversations in this period";
}

export const conversations: Page = {
  path: "/conversations",
  nav: { group: "Savings", label: "Conversations" },
  async render(visit) {
    const { sort = "recent", search, failed } = visit.query;
    const query = timedQuery(visit);
    const [{ items, nextCursor }, choices] = await Promise.all([
      visit.list("GET /api/conversations", { ...query, sort, search, failed }),
      choicesOf(visit),
    ]);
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
          <ScopeTools visit={visit} />
          {/* An export holds no titles, so it cannot follow a search. */}
          {!search && (
            <a
              class="button"
              href={visit.address("GET /api/usage/export", { ...query, failed, by: "conversation" })}
            >
              Export CSV
            </a>
          )}
        </>
      ),
      body: (
        <>
          <Search visit={visit} />
          <Filters
            visit={visit}
            choices={choices}
            timeZone={visit.timeZone}
            own={{ failed: failed && "A request failed, or not solved", search: search && `“${search}”` }}
          />
          <Card>
            <ConversationTable visit={visit} rows={items} empty={emptyText(visit, nextCursor !== null)} />
          </Card>
          <Pager visit={visit} next={nextCursor} />
        </>
      ),
    };
  },
};

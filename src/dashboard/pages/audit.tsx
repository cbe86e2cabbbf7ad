import type { Item } from "../../api/client.ts";
import { settingsIn } from "../fields.ts";
import { moment } from "../format.ts";
import type { Page } from "../page.ts";
import { Card, type Column, Named, Pager, Segments, Table } from "../ui/basics.tsx";
import type { Visit } from "../visit.ts";

type Entry = Item<"GET /api/audit">;

const KINDS = { "": "All", change: "Changes", read: "Reads" };

/** A target that has a name already says whose it is. */
function describe({ target, targetName, detail }: Entry): string {
  const { ownerId: _, ...rest } = detail;
  return settingsIn(target === targetName ? detail : rest);
}

/** A rule is made from conversations, so its wording is looked up instead of being copied into the log. */
async function rulesIn(visit: Visit, entries: Entry[]): Promise<Map<string, string>> {
  const wanted = visit.tenantId && entries.some(({ action }) => action.startsWith("rule."));
  const rules = wanted ? await visit.all("GET /api/rules", { status: "all", evidence: false }) : [];
  return new Map(rules.map(({ id, text }) => [id, text]));
}

export const audit: Page = {
  path: "/audit",
  nav: { group: "Manage", label: "Audit log", roles: ["operator", "admin"] },
  async render(visit) {
    const { ownerId, actor, action, kind } = visit.query;
    const { items, nextCursor } = await visit.list("GET /api/audit", { ownerId, actor, action, kind });
    const rules = await rulesIn(visit, items);
    const tenant: Column<Entry> = { head: "Tenant", cell: (row) => row.tenantId ?? "All" };
    return {
      title: "Audit log",
      intro: "Every administrative change, and every read of a colleague's content.",
      tools: (
        <>
          <Segments visit={visit} name="kind" label="Kind" current={kind ?? ""} options={KINDS} />
          {(ownerId || actor || action) && (
            <a class="button" href={visit.url.pathname}>
              Show everything
            </a>
          )}
        </>
      ),
      body: (
        <>
          <Card>
            <Table
              rows={items}
              empty="Nothing has been recorded"
              columns={[
                {
                  head: "Action",
                  cell: (row) => (
                    <Named
                      name={<a href={visit.here({ action: row.action })}>{row.action}</a>}
                      note={moment(row.at, visit.timeZone)}
                    />
                  ),
                },
                ...(visit.tenantId ? [] : [tenant]),
                {
                  head: "By",
                  kind: "whole",
                  cell: (row) => (
                    <a href={visit.here(row.ownerId ? { ownerId: row.ownerId } : { actor: row.actor })}>
                      {row.actorName}
                    </a>
                  ),
                },
                {
                  head: "What",
                  kind: "long",
                  cell: (row) => (
                    <Named name={rules.get(row.target) ?? row.targetName} note={describe(row)} />
                  ),
                },
              ]}
            />
          </Card>
          <Pager visit={visit} next={nextCursor} />
        </>
      ),
    };
  },
};

export const operatorAudit: Page = { ...audit, nav: { group: "Operator", label: "Audit log" } };

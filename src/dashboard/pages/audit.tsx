import type { Item } from "../../api/client.ts";
import { moment } from "../format.ts";
import type { Page } from "../page.ts";
import { Card, type Column, Named, Pager, Table } from "../ui/basics.tsx";

type Entry = Item<"GET /api/audit">;

function describe(detail: object): string {
  return Object.entries(detail)
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join(" · ");
}

export const audit: Page = {
  path: "/audit",
  nav: { group: "Manage", label: "Audit log", roles: ["operator", "admin"] },
  async render(visit) {
    const { actor, action } = visit.query;
    const [{ items, nextCursor }, keys] = await Promise.all([
      visit.list("GET /api/audit", { actor, action }),
      visit.tenantId ? visit.all("GET /api/tenants/{tenantId}/keys") : [],
    ]);
    const names = new Map(keys.map(({ id, name }) => [id, name]));
    const tenant: Column<Entry> = { head: "Tenant", cell: (row) => row.tenantId ?? "All" };
    return {
      title: "Audit log",
      intro: "Every administrative change, and every read of a colleague's content.",
      tools: (actor || action) && (
        <a class="button" href={visit.url.pathname}>
          Show everything
        </a>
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
                      note={moment(row.at)}
                    />
                  ),
                },
                ...(visit.tenantId ? [] : [tenant]),
                {
                  head: "By",
                  cell: (row) => (
                    <a href={visit.here({ actor: row.actor })}>{names.get(row.actor) ?? row.actor}</a>
                  ),
                },
                {
                  head: "What",
                  kind: "long",
                  cell: ({ target, detail }) => (
                    <Named name={names.get(target) ?? target} note={describe(detail)} />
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

import { addUp, figuresOf } from "../../metering/reports/figures.ts";
import type { Group } from "../../metering/reports/usage.ts";
import { type Field, valuesIn } from "../fields.ts";
import { bytes, count, dollars, moment, plural } from "../format.ts";
import type { Page } from "../page.ts";
import { periodOf } from "../scope.ts";
import { Alert, Badge, Card, Named, Saving, Stat, Table } from "../ui/basics.tsx";
import { FIGURE_COLUMNS } from "../ui/figures.tsx";
import { Folded } from "../ui/form.tsx";
import { ScopeTools } from "../ui/scope.tsx";
import { path } from "../visit.ts";
import { Dependence, rewriting } from "./policy.tsx";

const TENANT_FIELDS: Field[] = [
  { name: "name", label: "Name", kind: "text", required: true },
  {
    name: "id",
    label: "Id",
    kind: "text",
    help: "Lower-case letters, digits and hyphens. Blank makes one up.",
  },
];

export const tenants: Page = {
  path: "/tenants",
  nav: { group: "Operator", label: "Tenants" },
  async render(visit) {
    const [all, usage] = await Promise.all([
      visit.all("GET /api/tenants"),
      visit.all("GET /api/usage/tenants", { ...periodOf(visit, "UTC") }),
    ]);
    const used = new Map(usage.map((group) => [group.id, group]));
    const idle = figuresOf(addUp([]));
    const rows = all.map((tenant) => ({ ...(used.get(tenant.id) ?? idle), ...tenant }));
    const total = (value: (group: Group) => number | null): number =>
      usage.reduce((sum, group) => sum + (value(group) ?? 0), 0);
    const withoutPrice = total((group) => group.unpricedRequests);
    const subscribed = total((group) => group.subscription.requests);
    return {
      title: "Tenants",
      tools: <ScopeTools visit={visit} />,
      body: (
        <>
          <div class="stats">
            <Stat
              label="Spend"
              value={dollars(total((group) => group.costUsd))}
              note={withoutPrice > 0 && `Without ${plural(withoutPrice, "unpriced request")}`}
            />
            {subscribed > 0 && (
              <Stat
                label="Subscription value"
                value={dollars(total((group) => group.subscriptionValueUsd))}
                note={`${plural(subscribed, "request")} at API prices, no part of the spend`}
              />
            )}
            <Stat label="Net saving, estimated" value={<Saving usd={total((group) => group.savedUsd)} />} />
            <Stat
              label="Requests"
              value={count(total((group) => group.requests))}
              note={`${count(total((group) => group.failedRequests))} failed`}
            />
            <Stat label="Active tenants" value={count(usage.length)} note={`Of ${count(all.length)}`} />
          </div>
          <Card>
            <Table
              rows={rows.sort((a, b) => (b.costUsd ?? 0) - (a.costUsd ?? 0))}
              empty="No tenants yet"
              columns={[
                {
                  head: "Tenant",
                  kind: "long",
                  cell: ({ id, name, gatewayMisses }) => (
                    <Named
                      name={
                        <>
                          <a href={path`/dashboard/tenants/${id}`}>{name}</a>{" "}
                          {gatewayMisses > 0 && (
                            <Badge tone="bad">Our own misses: {count(gatewayMisses)}</Badge>
                          )}
                        </>
                      }
                      note={id}
                    />
                  ),
                },
                ...FIGURE_COLUMNS,
              ]}
            />
            <Folded title="New tenant" action="create-tenant" submit="Create tenant" fields={TENANT_FIELDS} />
          </Card>
        </>
      ),
    };
  },
  actions: {
    "create-tenant": {
      done: "The tenant is created. Open it to make its first key.",
      run: (visit, form) => visit.call("POST /api/tenants", { body: valuesIn(form, TENANT_FIELDS) }),
    },
  },
};

const defaults = rewriting("/api/deployment", "The defaults that every tenant inherits.");

export const deployment: Page = {
  path: "/deployment",
  nav: { group: "Operator", label: "Deployment" },
  async render(visit) {
    const [status, cards] = await Promise.all([visit.call("GET /api/deployment"), defaults.cards(visit)]);
    return {
      title: "Deployment",
      intro: `Trimtab ${status.version}`,
      body: (
        <>
          {status.tenantsUnderOldSecret > 0 && (
            <Alert tone="warn" title="A rotation of the secret is not finished">
              The old secret is still needed for {plural(status.tenantsUnderOldSecret, "tenant")}.
            </Alert>
          )}
          <div class="stats">
            <Dependence {...status} />
            <Stat label="Database" value={bytes(status.databaseBytes)} note="D1 stops at 10 GB" />
            <Stat
              label="Last sweep"
              value={status.lastSweptAt ? moment(status.lastSweptAt, visit.timeZone) : "Not yet"}
              note={`${plural(status.pendingErasures, "deletion")} to confirm`}
            />
          </div>
          {cards}
        </>
      ),
    };
  },
  actions: defaults.actions,
};

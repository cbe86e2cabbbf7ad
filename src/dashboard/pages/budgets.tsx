import type { Child, FC } from "hono/jsx";
import type { Answer } from "../../api/client.ts";
import { limitsSchema } from "../../limits/schema.ts";
import { EVENTS } from "../../webhooks/triggers.ts";
import { type Field, fieldsOf, valuesIn } from "../fields.ts";
import { dollars, moment } from "../format.ts";
import { type Page, Secret } from "../page.ts";
import { Card, Named, Stat, Table } from "../ui/basics.tsx";
import { Meter } from "../ui/charts.tsx";
import { Actions, Button, Folded, targetOf } from "../ui/form.tsx";
import { layer } from "../ui/layer.tsx";
import type { Visit } from "../visit.ts";

export type TenantStatus = Answer<"GET /api/tenants/{tenantId}/status">;
export type Spent = Pick<TenantStatus, "dayUsd" | "monthUsd" | "limits">;

const WEBHOOK_FIELDS: Field[] = [
  { name: "url", label: "Address", kind: "text", required: true, placeholder: "https://" },
  { name: "events", label: "Events", kind: "choices", options: EVENTS },
];

const limits = layer({
  name: "limits",
  title: "The tenant's limits",
  note: "Only the operator can change these. Each key has its own, on its page.",
  fields: fieldsOf(limitsSchema),
  holder: "/api/tenants/{tenantId}",
  editable: (visit) => visit.me.role === "operator",
});

export const Spending: FC<{ spent: Spent }> = ({ spent: { dayUsd, monthUsd, limits } }) => {
  const against = (used: number, budget: number | null): Child =>
    budget === null ? (
      "No budget"
    ) : (
      <>
        <Meter value={used} of={budget} paint={used >= budget * 0.8 ? "loss" : "spend"} /> Of{" "}
        {dollars(budget)}
      </>
    );
  return (
    <div class="stats">
      <Stat label="Spent this month" value={dollars(monthUsd)} note={against(monthUsd, limits.budgetUsd)} />
      <Stat label="Spent today" value={dollars(dayUsd)} note={against(dayUsd, limits.dailyBudgetUsd)} />
    </div>
  );
};

export const budgets: Page = {
  path: "/budgets",
  nav: { group: "Manage", label: "Budgets", roles: ["operator", "admin", "viewer"] },
  async render(visit) {
    const [status, ...cards] = await Promise.all([
      visit.call("GET /api/tenants/{tenantId}/status"),
      limits.card(visit),
      visit.isAdmin && webhooks(visit),
    ]);
    return {
      title: "Budgets",
      intro: "A request that would pass a limit is refused before it reaches the provider.",
      tools: visit.isAdmin && (
        <a class="button" href={visit.link("/keys")}>
          Set a key's budget
        </a>
      ),
      body: [<Spending spent={status} />, ...cards],
    };
  },
  actions: {
    ...limits.actions,
    "add-webhook": {
      done: "The webhook is added. This secret signs its messages.",
      async run(visit, form) {
        const body = { events: [], ...valuesIn(form, WEBHOOK_FIELDS) };
        return new Secret((await visit.call("POST /api/tenants/{tenantId}/webhooks", { body })).secret);
      },
    },
    "test-webhook": {
      done: "A test event was sent. The table shows the answer.",
      run: (visit, form) =>
        visit.call("POST /api/tenants/{tenantId}/webhooks/{webhookId}/test", { webhookId: targetOf(form) }),
    },
    "remove-webhook": {
      done: "The webhook is removed.",
      run: (visit, form) =>
        visit.call("DELETE /api/tenants/{tenantId}/webhooks/{webhookId}", { webhookId: targetOf(form) }),
    },
  },
};

async function webhooks(visit: Visit): Promise<Child> {
  return (
    <Card
      title="Alerts"
      note="Signed webhooks for budgets, error spikes, misses that Trimtab caused and negative savings."
    >
      <Table
        rows={await visit.all("GET /api/tenants/{tenantId}/webhooks")}
        empty="No webhooks yet"
        columns={[
          {
            head: "Webhook",
            kind: "long",
            cell: (row) => <Named name={row.origin} note={row.events.join(", ")} />,
          },
          {
            head: "Last delivery",
            cell: (row) => <Named name={row.lastResult} note={moment(row.lastAttemptAt)} />,
          },
          {
            head: "Actions",
            kind: "actions",
            cell: (row) => (
              <Actions target={row.id}>
                <Button action="test-webhook">Test</Button>
                <Button action="remove-webhook" confirm={`Stop sending alerts to ${row.origin}?`}>
                  Remove
                </Button>
              </Actions>
            ),
          },
        ]}
      />
      <Folded
        title="New webhook"
        action="add-webhook"
        submit="Add webhook"
        fields={WEBHOOK_FIELDS}
        values={{ events: EVENTS }}
      />
    </Card>
  );
}

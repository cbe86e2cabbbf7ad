import type { Child, FC } from "hono/jsx";
import type { Answer } from "../../api/client.ts";
import { limitsSchema } from "../../limits/schema.ts";
import { Refusal } from "../../refusal.ts";
import { EVENTS } from "../../webhooks/triggers.ts";
import { type Field, fieldsOf, valuesIn } from "../fields.ts";
import { dollars, moment } from "../format.ts";
import { type Page, Secret } from "../page.ts";
import { Card, Named, Stat, Table } from "../ui/basics.tsx";
import { Meter } from "../ui/charts.tsx";
import { Actions, Button, Folded, targetOf } from "../ui/form.tsx";
import { budgetsOf, KeyTable } from "../ui/keys.tsx";
import { layerForm } from "../ui/layer.tsx";
import type { Visit } from "../visit.ts";

export type TenantStatus = Answer<"GET /api/tenants/{tenantId}/status">;
export type Spent = Pick<TenantStatus, "dayUsd" | "monthUsd" | "limits">;

const WEBHOOK_FIELDS: Field[] = [
  { name: "url", label: "Address", kind: "text", required: true, placeholder: "https://" },
  {
    name: "name",
    label: "Name",
    kind: "text",
    help: "To tell it from others, since only the host is shown again.",
  },
  { name: "events", label: "Events", kind: "choices", options: EVENTS },
];

const limits = layerForm("/api/tenants/{tenantId}", {
  name: "limits",
  title: "The tenant's limits",
  note: "Only the operator can change these. Each key has its own, on its page.",
  fields: fieldsOf(limitsSchema),
});

export const Spending: FC<{ spent: Spent }> = ({ spent: { dayUsd, monthUsd, limits } }) => {
  const against = (used: number, budget: number | null): Child =>
    budget === null ? (
      "No budget"
    ) : (
      <>
        <Meter value={used} of={budget} paint={used >= budget * 0.8 ? "loss" : "spend"} />{" "}
        {used >= budget ? "Spent: all of" : "Of"} {dollars(budget)}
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
      visit.isAdmin && limitedKeys(visit),
      limits.cards(visit, visit.me.role === "operator"),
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
      done: "The test event was delivered.",
      async run(visit, form) {
        const { delivered, result } = await visit.call(
          "POST /api/tenants/{tenantId}/webhooks/{webhookId}/test",
          { webhookId: targetOf(form) },
        );
        if (!delivered)
          throw new Refusal(502, "not_delivered", `The test event was not delivered: ${result}.`);
      },
    },
    "remove-webhook": {
      done: "The webhook is removed.",
      run: (visit, form) =>
        visit.call("DELETE /api/tenants/{tenantId}/webhooks/{webhookId}", { webhookId: targetOf(form) }),
    },
  },
};

async function limitedKeys(visit: Visit): Promise<Child> {
  const [keys, people] = await Promise.all([
    visit.all("GET /api/tenants/{tenantId}/keys"),
    visit.all("GET /api/tenants/{tenantId}/people"),
  ]);
  const limited = keys.filter((key) => key.status === "active" && (key.paused || budgetsOf(key).length > 0));
  return (
    <Card title="Keys with a budget or a pause">
      <KeyTable visit={visit} keys={limited} people={people} empty="No key has either" />
    </Card>
  );
}

async function webhooks(visit: Visit): Promise<Child> {
  return (
    <Card
      title="Alerts"
      note="Signed webhooks for budgets, error spikes, failovers, misses that Trimtab caused and negative savings."
    >
      <Table
        rows={await visit.all("GET /api/tenants/{tenantId}/webhooks")}
        empty="No webhooks yet"
        columns={[
          {
            head: "Webhook",
            kind: "long",
            cell: (row) => (
              <Named
                name={row.name ? `${row.name} (${row.origin})` : row.origin}
                note={`${row.id}, added on ${moment(row.createdAt, visit.timeZone)}: ${row.events.join(", ")}`}
              />
            ),
          },
          {
            head: "Last delivery",
            cell: (row) => <Named name={row.lastResult} note={moment(row.lastAttemptAt, visit.timeZone)} />,
          },
          {
            head: "Actions",
            kind: "actions",
            cell: (row) => (
              <Actions target={row.id}>
                <Button action="test-webhook">Test</Button>
                <Button action="remove-webhook" confirm={`Stop sending alerts to ${row.name ?? row.origin}?`}>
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

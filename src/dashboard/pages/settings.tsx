import { Refusal } from "../../refusal.ts";
import { settingsSchema } from "../../tenancy/settings.ts";
import { type Field, fieldsOf, NAME, postedText, valuesIn } from "../fields.ts";
import { bytes } from "../format.ts";
import type { Page } from "../page.ts";
import { Card, Stat } from "../ui/basics.tsx";
import { Folded, Form } from "../ui/form.tsx";
import { layerForm } from "../ui/layer.tsx";
import { statusOf } from "./policy.tsx";

/** For the settings that are typed as JSON. */
const EXAMPLES: Record<string, string> = {
  prices: '{"claude-*": {"discount": 0.1}, "my-model": {"input": 1, "output": 4}}',
  selfServiceKeys: '{"budgetUsd": 200, "models": ["claude-*"]}, or {} for no limits',
};

const kept = layerForm("/api/tenants/{tenantId}", {
  name: "settings",
  title: "Data, prices and features",
  note: "None of this changes what is forwarded.",
  fields: fieldsOf(settingsSchema).map((field) =>
    field.name in EXAMPLES ? { ...field, help: `${field.help} For example ${EXAMPLES[field.name]}.` } : field,
  ),
});

const CONFIRMATION: Field = {
  name: "confirmation",
  label: "The tenant's id",
  kind: "text",
  required: true,
  help: "This deletes its keys, people, originals, journals, memory and usage, and cannot be undone.",
};

export const settings: Page = {
  path: "/settings",
  nav: { group: "Manage", label: "Settings" },
  async render(visit) {
    const [status, card, tenant] = await Promise.all([
      statusOf(visit),
      kept.cards(visit),
      visit.call("GET /api/tenants/{tenantId}"),
    ]);
    return {
      title: "Settings",
      intro: !visit.isAdmin && "Only an admin can change these.",
      body: (
        <>
          {status && (
            <div class="stats">
              <Stat
                label="Stored originals"
                value={bytes(status.storedBytes)}
                note={`Of ${bytes(status.storageQuotaBytes)}`}
              />
            </div>
          )}
          {card}
          {visit.isAdmin && (
            <Card
              title="Tenant"
              note={
                <>
                  Its id is <code>{tenant.id}</code>.
                </>
              }
            >
              <Form action="rename-tenant" submit="Rename" fields={[NAME]} values={tenant} />
              {visit.me.role === "operator" && (
                <Folded
                  title="Delete the tenant"
                  action="delete-tenant"
                  submit="Delete for good"
                  fields={[CONFIRMATION]}
                />
              )}
            </Card>
          )}
        </>
      ),
    };
  },
  actions: {
    ...kept.actions,
    "rename-tenant": {
      done: "The tenant is renamed.",
      run: (visit, form) => visit.call("PATCH /api/tenants/{tenantId}", { body: valuesIn(form, [NAME]) }),
    },
    "delete-tenant": {
      done: "The tenant is deleted.",
      next: "/dashboard/tenants",
      async run(visit, form) {
        if (postedText(form, CONFIRMATION.name) !== visit.tenantId)
          throw new Refusal(
            400,
            "invalid_request",
            `Nothing was deleted. Type ${visit.tenantId} to confirm.`,
          );
        await visit.call("DELETE /api/tenants/{tenantId}");
      },
    },
  },
};

import type { Child, FC } from "hono/jsx";
import type { Holder } from "../../api/admin/layers.ts";
import { policySchema } from "../../planner/policy.ts";
import { pauseSchema, settingsSchema } from "../../tenancy/settings.ts";
import { fieldsOf } from "../fields.ts";
import { bytes, count } from "../format.ts";
import type { Action, Page } from "../page.ts";
import { Stat } from "../ui/basics.tsx";
import { layer } from "../ui/layer.tsx";
import type { Visit } from "../visit.ts";
import type { TenantStatus } from "./budgets.tsx";

/** The pause switch and the policy, which the deployment, a tenant and a key each have. */
export function rewriting(
  holder: Holder,
  note: string,
): { cards(visit: Visit): Promise<Child[]>; actions: Record<string, Action> } {
  const pauseNote = "Stops new rewriting without breaking running conversations.";
  const pause = layer({
    name: "pause",
    title: "Pause",
    note: pauseNote,
    fields: fieldsOf(pauseSchema),
    holder,
  });
  const rules = layer({ name: "policy", title: "Policy", note, fields: fieldsOf(policySchema), holder });
  return {
    cards: (visit) => Promise.all([pause.card(visit), rules.card(visit)]),
    actions: { ...pause.actions, ...rules.actions },
  };
}

/** A member is not shown the whole tenant's figures. */
async function statusOf(visit: Visit): Promise<TenantStatus | undefined> {
  return visit.me.role === "member" ? undefined : visit.call("GET /api/tenants/{tenantId}/status");
}

export const Dependence: FC<Pick<TenantStatus, "dependentConversations" | "activeDependentConversations">> = (
  status,
) => (
  <Stat
    label="Conversations that depend on the journal"
    value={count(status.dependentConversations)}
    note={`${count(status.activeDependentConversations)} used in the last day. Leaving the gateway would rewrite their history.`}
  />
);

const tenants = rewriting(
  "/api/tenants/{tenantId}",
  "A running conversation keeps the policy that it began with.",
);

export const policy: Page = {
  path: "/policy",
  nav: { group: "Manage", label: "Policy" },
  async render(visit) {
    const [status, cards] = await Promise.all([statusOf(visit), tenants.cards(visit)]);
    return {
      title: "Policy",
      intro: visit.isAdmin
        ? "What Trimtab may change in this tenant's requests."
        : "Only an admin can change this.",
      body: [
        ...cards,
        status && (
          <div class="stats">
            <Dependence {...status} />
          </div>
        ),
      ],
    };
  },
  actions: tenants.actions,
};

const PRICES_EXAMPLE = 'For example {"claude-*": {"discount": 0.1}, "my-model": {"input": 1, "output": 4}}.';

const kept = layer({
  name: "settings",
  title: "Data, prices and features",
  note: "None of this changes what is forwarded.",
  fields: fieldsOf(settingsSchema).map((field) =>
    field.name === "prices" ? { ...field, help: `${field.help} ${PRICES_EXAMPLE}` } : field,
  ),
  holder: "/api/tenants/{tenantId}",
});

export const settings: Page = {
  path: "/settings",
  nav: { group: "Manage", label: "Settings" },
  async render(visit) {
    const [status, card] = await Promise.all([statusOf(visit), kept.card(visit)]);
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
        </>
      ),
    };
  },
  actions: kept.actions,
};

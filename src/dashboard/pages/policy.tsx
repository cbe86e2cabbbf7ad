import type { Child, FC } from "hono/jsx";
import type { Holder } from "../../api/admin/layers.ts";
import { policySchema } from "../../planner/policy.ts";
import { pauseSchema } from "../../tenancy/settings.ts";
import { fieldsOf, settingsIn } from "../fields.ts";
import { count } from "../format.ts";
import type { Page } from "../page.ts";
import { Alert, Stat } from "../ui/basics.tsx";
import { type LayerForm, layerForm } from "../ui/layer.tsx";
import type { Visit } from "../visit.ts";
import { path } from "../visit.ts";
import type { TenantStatus } from "./budgets.tsx";

const MODES_HELP =
  "Off changes nothing, and shadow only measures. Lossless leaves nothing out. Balanced leaves out the dull parts of long results and folds old history, all of which the model can fetch back. Aggressive also outlines source and trims prose.";

const POLICY_FIELDS = fieldsOf(policySchema).map((field) =>
  field.name === "mode" ? { ...field, help: MODES_HELP } : field,
);

/** The pause switch and the policy, which the deployment, a tenant and a key each have. */
export function rewriting(holder: Holder, note: string): LayerForm {
  const pauseNote =
    "Stops new rewriting without breaking running conversations. One that begins during a pause gets only lossless views afterwards, until its first fold.";
  return layerForm(
    holder,
    { name: "pause", title: "Pause", note: pauseNote, fields: fieldsOf(pauseSchema) },
    { name: "policy", title: "Policy", note, fields: POLICY_FIELDS },
  );
}

/** A key's own policy outranks the tenant's, which is the one on this page. */
async function ownPolicyNotice(visit: Visit): Promise<Child> {
  const { keyId } = visit.me;
  if (!keyId) return null;
  const { overrides } = await visit.call("GET /api/tenants/{tenantId}/keys/{keyId}/policy", { keyId });
  return (
    Object.keys(overrides).length > 0 && (
      <Alert tone="info" title="Your key has settings of its own">
        For your conversations, these replace what is shown below. {settingsIn(overrides)}.{" "}
        <a href={visit.link(path`/keys/${keyId}`)}>Open your key</a>.
      </Alert>
    )
  );
}

/** A member is not shown the whole tenant's figures. */
export async function statusOf(visit: Visit): Promise<TenantStatus | undefined> {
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
  "A running conversation is rewritten under the policy that it began with. Renewals, retries and failover follow a change within a minute.",
);

export const policy: Page = {
  path: "/policy",
  nav: { group: "Manage", label: "Policy" },
  async render(visit) {
    const [status, own, cards] = await Promise.all([
      statusOf(visit),
      ownPolicyNotice(visit),
      tenants.cards(visit),
    ]);
    return {
      title: "Policy",
      intro: visit.isAdmin
        ? "What Trimtab may change in this tenant's requests."
        : "Only an admin can change this.",
      body: [
        own,
        cards,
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

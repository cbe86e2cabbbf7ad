import type { Policy } from "../../planner/policy.ts";
import { axisPercent, plural } from "../format.ts";
import type { Page } from "../page.ts";
import { Badge, Card } from "../ui/basics.tsx";
import { Actions, Button } from "../ui/form.tsx";
import { KEY_PLACEHOLDER, recipesCard } from "../ui/recipes.tsx";
import type { Visit } from "../visit.ts";

const OFFER = { mode: "balanced", holdoutShare: 0.2 } satisfies Partial<Policy>;

/** Totals since the tenant began. */
const ALL_TIME = ["GET /api/usage/groups", { from: "1970-01-01", by: "model", limit: 1000 }] as const;

export async function trafficOf(visit: Visit): Promise<{ requests: number; answered: number }> {
  const { items } = await visit.call(...ALL_TIME);
  const requests = items.reduce((sum, group) => sum + group.requests, 0);
  return { requests, answered: items.reduce((sum, group) => sum - group.failedRequests, requests) };
}

export const setup: Page = {
  path: "/setup",
  nav: { group: "Manage", label: "Connect a client" },
  async render(visit) {
    const [recipes, { effective }, { requests, answered }, holdout] = await Promise.all([
      recipesCard(visit, "2. Point the client here"),
      visit.call("GET /api/tenants/{tenantId}/policy"),
      trafficOf(visit),
      visit.call("GET /api/holdout"),
    ]);
    const { treated, control } = holdout.metrics.turns;
    const arrived = answered > 0;
    const proving = effective.holdoutShare > 0 && ["balanced", "aggressive"].includes(effective.mode);
    return {
      title: "Connect a client",
      intro: "Point an agent or an app at this gateway. Nothing else about it changes.",
      body: (
        <>
          <Card
            title="1. Have your key ready"
            note={
              <>
                Use the key that you were given, or <a href={visit.link("/keys")}>make one</a> for each person
                and app. It goes where the settings say <code>{KEY_PLACEHOLDER}</code>.
              </>
            }
          >
            <div class="stack" hidden data-fills={KEY_PLACEHOLDER}>
              <label for="own-key">Paste it here to fill it in below. It does not leave this page.</label>
              <input id="own-key" type="password" placeholder="tt_…" autocomplete="off" />
            </div>
          </Card>
          {recipes}
          <Card title="3. Send a request">
            {arrived ? (
              <p>
                <Badge tone="good">Connected</Badge> Requests are arriving.{" "}
                <a href={visit.link("")}>Open the overview</a>.
              </p>
            ) : (
              <p role="status" data-await={visit.address(...ALL_TIME)} data-requests={requests}>
                <Badge tone={requests > 0 ? "bad" : "warn"}>{requests > 0 ? "Failing" : "Waiting"}</Badge>{" "}
                {requests > 0
                  ? `${plural(requests, "request")} reached the gateway, but none has succeeded. The client shows the provider's reason; most often its key is missing or wrong.`
                  : "No request has arrived yet. This page will notice the first."}
              </p>
            )}
          </Card>
          {arrived && (
            <Card title="4. Prove the saving on your own traffic">
              {proving ? (
                <p>
                  <Badge tone="good">Running</Badge> The mode is {effective.mode}, and{" "}
                  {axisPercent(effective.holdoutShare)} of new conversations are left untouched.{" "}
                  {treated.conversations + control.conversations > 0 ? (
                    <a href={visit.link("/holdout")}>Follow the comparison.</a>
                  ) : (
                    "The comparison begins with the next conversation."
                  )}
                </p>
              ) : (
                <>
                  <p>
                    The mode is now <strong>{effective.mode}</strong>. Balanced leaves out the dull parts of
                    long results, and lets the model fetch them back. A holdout leaves{" "}
                    {axisPercent(OFFER.holdoutShare)} of new conversations untouched, so that real bills can
                    be compared.
                  </p>
                  {visit.isAdmin ? (
                    <Actions>
                      <Button action="prove" primary>
                        Use balanced with a holdout
                      </Button>
                    </Actions>
                  ) : (
                    <p class="muted">An admin can turn this on.</p>
                  )}
                </>
              )}
            </Card>
          )}
        </>
      ),
    };
  },
  actions: {
    prove: {
      done: "New conversations will use balanced, with a holdout.",
      run: (visit) => visit.call("PATCH /api/tenants/{tenantId}/policy", { body: OFFER }),
    },
  },
};

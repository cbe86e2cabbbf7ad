import type { Policy } from "../../planner/policy.ts";
import { RECIPES } from "../../recipes/index.ts";
import { routesOver } from "../../recipes/route.ts";
import { axisPercent } from "../format.ts";
import type { Page } from "../page.ts";
import { Badge, Card, Copyable } from "../ui/basics.tsx";
import { Actions, Button } from "../ui/form.tsx";
import type { Visit } from "../visit.ts";

const OFFER = { mode: "balanced", holdoutShare: 0.2 } satisfies Partial<Policy>;

/** A list that is empty until the first request. */
const ANY_DAY = ["GET /api/usage/groups", { from: "1970-01-01", limit: 1 }] as const;

export async function hasTraffic(visit: Visit): Promise<boolean> {
  return (await visit.call(...ANY_DAY)).items.length > 0;
}

export const setup: Page = {
  path: "/setup",
  nav: { group: "Manage", label: "Connect a client" },
  async render(visit) {
    const [upstreams, { effective }, arrived] = await Promise.all([
      visit.all("GET /api/tenants/{tenantId}/upstreams"),
      visit.call("GET /api/tenants/{tenantId}/policy"),
      hasTraffic(visit),
    ]);
    const routes = routesOver(visit.url.origin, "YOUR_TRIMTAB_KEY", upstreams, { hasOwnKey: true });
    const proving = effective.holdoutShare > 0 && ["balanced", "aggressive"].includes(effective.mode);
    return {
      title: "Connect a client",
      intro: "Point an agent or an app at this gateway. Nothing else about it changes.",
      body: (
        <>
          <Card
            title="1. Put your key in the environment"
            note={
              <>
                Use the key that you were given, or <a href={visit.link("/keys")}>make one</a> for each person
                and app.
              </>
            }
          >
            <Copyable text={`export TRIMTAB_URL=${visit.url.origin}\nexport TRIMTAB_KEY=tt_…`} />
          </Card>
          <Card
            title="2. Point the client here"
            note={
              <>
                Clients keep their own provider key, unless you{" "}
                <a href={visit.link("/upstreams")}>store one</a>. These settings follow that choice.
              </>
            }
          >
            {Object.values(RECIPES).map(({ title, setup }, index) => (
              <details name="client" open={index === 0}>
                <summary>{title}</summary>
                {setup(routes).map(({ where, text }) => [
                  <p class="muted">Add to {where}:</p>,
                  <Copyable text={text} />,
                ])}
              </details>
            ))}
          </Card>
          <Card title="3. Send a request">
            {arrived ? (
              <p>
                <Badge tone="good">Connected</Badge> Requests are arriving.{" "}
                <a href={visit.link("")}>Open the overview</a>.
              </p>
            ) : (
              <p role="status" data-await={visit.address(...ANY_DAY)}>
                <Badge tone="warn">Waiting</Badge> No request has arrived yet. This page will notice the
                first.
              </p>
            )}
          </Card>
          {arrived && (
            <Card title="4. Prove the saving on your own traffic">
              {proving ? (
                <p>
                  <Badge tone="good">Running</Badge> The mode is {effective.mode}, and{" "}
                  {axisPercent(effective.holdoutShare)} of new conversations are left untouched.{" "}
                  <a href={visit.link("/holdout")}>Follow the comparison</a>.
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

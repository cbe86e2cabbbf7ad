// What keeping caches warm has cost and returned, or would have.
import type { Child, FC } from "hono/jsx";
import type { Figures } from "../../metering/reports/figures.ts";
import type { UsageReport } from "../../metering/reports/usage.ts";
import { labelOf } from "../fields.ts";
import { count, dollars, plural } from "../format.ts";
import { reportQuery } from "../scope.ts";
import type { Visit } from "../visit.ts";
import { Alert, Card, Saving } from "./basics.tsx";

export const Renewals: FC<{ figures: Figures }> = ({ figures: { renewals } }) => {
  if (renewals.count === 0) return null;
  const amounts: [string, Child][] = [
    ["Renewals sent", count(renewals.count)],
    ["Their cost", dollars(renewals.costUsd)],
    ["Rewrites avoided", dollars(renewals.earnedUsd)],
    ["Net", <Saving usd={renewals.earnedUsd - renewals.costUsd} />],
  ];
  return (
    <Card
      title="Caches kept warm"
      note="In a pause, Trimtab reads the cache so that it does not expire. That earns nothing unless the conversation resumes."
    >
      <dl class="amounts">
        {amounts.map(([label, amount]) => (
          <div>
            <dt class="muted">{label}</dt>
            <dd>{amount}</dd>
          </div>
        ))}
      </dl>
    </Card>
  );
};

/** For a tenant that has renewals off. The forecast reads single requests, so it is only asked for if a cache expired. */
export async function renewalForecast(visit: Visit, { misses }: UsageReport): Promise<Child> {
  if (!misses.some(({ cause }) => cause === "idle_expiry")) return null;
  const forecast = await visit.call("GET /api/usage/renewal-forecast", reportQuery(visit));
  if (!forecast) return null;
  const { requests, bridged, costUsd, earnedUsd } = forecast;
  const pays = earnedUsd > costUsd;
  const title = pays ? `would have saved about ${dollars(earnedUsd - costUsd)}` : "would not have paid";
  return (
    <Alert tone="info" title={`Keeping caches warm ${title}`}>
      Over {plural(requests, "request")}, renewals would have cost {dollars(costUsd)}, and avoided{" "}
      {dollars(earnedUsd)} of rewrites after {plural(bridged, "pause")}.
      {pays && (
        <>
          {" "}
          They change nothing that the model sees. {visit.isAdmin ? "Turn" : "An admin can turn"} on “
          {labelOf("keepWarm")}” in <a href={visit.link("/policy")}>Policy</a>.
        </>
      )}
    </Alert>
  );
}

import type { FC } from "hono/jsx";
import type { Savings } from "../../metering/entry.ts";
import type { Group, UsageReport } from "../../metering/reports/usage.ts";
import { shortDay } from "../format.ts";
import { daysOf } from "../scope.ts";
import type { Visit } from "../visit.ts";
import { Card, Named, Saving } from "./basics.tsx";
import { Chart, Meter } from "./charts.tsx";

const PARTS: Record<keyof Savings, [name: string, note: string]> = {
  compression: ["Compression", "Shorter tool output, and deferred tools"],
  folds: ["Folds", "Old history set aside, less rewrites"],
  stabilisation: ["Stabilisation", "Caching that clients were missing"],
  lifetime: ["Warm caches", "Renewals and the one-hour cache, less their cost"],
  overhead: ["Overhead", "Retrievals, summaries, the added tool"],
};

/** A report's figures by day, and the parts of its saving. */
export const Trends: FC<{ visit: Visit; report: UsageReport }> = ({ visit, report: { byDay, totals } }) => {
  const days = daysOf(visit);
  const slots = days.map((day) => ({ label: shortDay(day) }));
  const found = new Map(byDay.map((group) => [group.id, group]));
  const daily = (value: (day: Group) => number | null): (number | null)[] =>
    days.map((day) => found.get(day)).map((group) => (group ? value(group) : null));
  return (
    <>
      {totals.savings ? (
        <div class="split wide">
          <Chart
            title="Spend and saving"
            note="Together, what each day would have cost direct. A loss falls below the axis."
            unit="dollars"
            slots={slots}
            series={[
              { name: "Spend", paint: "spend", values: daily((day) => day.costUsd) },
              { name: "Saved", paint: "saved", values: daily((day) => day.savedUsd) },
            ]}
          />
          <Parts savings={totals.savings} />
        </div>
      ) : (
        <Chart
          title="Tokens sent and saved"
          note="None of these requests has a price in dollars."
          unit="tokens"
          slots={slots}
          series={[
            { name: "Sent", paint: "spend", values: daily((day) => day.tokensAfter) },
            { name: "Saved", paint: "saved", values: daily((day) => day.tokensBefore - day.tokensAfter) },
          ]}
        />
      )}
      <div class="split">
        <Chart
          title="Cache-read ratio"
          note="Prompt tokens billed at the cheap rate."
          unit="share"
          slots={slots}
          series={[{ name: "Cache reads", paint: "cache", values: daily((day) => day.cacheReadRatio) }]}
        />
        <Chart
          title="Retrieval rate"
          note="How often the model asked for what was left out."
          unit="share"
          slots={slots}
          series={[{ name: "Retrieved", paint: "retrieval", values: daily((day) => day.retrievalRate) }]}
        />
      </div>
    </>
  );
};

const Parts: FC<{ savings: Savings }> = ({ savings }) => {
  const largest = Math.max(...Object.values(savings).map(Math.abs));
  return (
    <Card title="Where it comes from">
      <ul class="parts">
        {(Object.keys(PARTS) as (keyof Savings)[]).map((part) => (
          <li>
            <div>
              <Named name={PARTS[part][0]} note={PARTS[part][1]} />
            </div>
            <Saving usd={savings[part]} />
            <Meter value={savings[part]} of={largest} paint="saved" />
          </li>
        ))}
      </ul>
    </Card>
  );
};

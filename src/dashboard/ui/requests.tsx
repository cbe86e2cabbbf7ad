// One conversation's requests and pauses, as charts and as a table.
import type { FC } from "hono/jsx";
import { clockTimeOf } from "../../days.ts";
import { MISS_ADVICE } from "../../metering/reports/advice.ts";
import { REQUEST_DAYS } from "../../metering/retention.ts";
import { promptTokensOf } from "../../tokens/usage.ts";
import { compact, count, duration, fineDollars, percent } from "../format.ts";
import { labelOfStep, pauseBefore, type Step } from "../steps.ts";
import type { Visit } from "../visit.ts";
import { Card, Named, Saving, Table } from "./basics.tsx";
import { Chart, type Slot } from "./charts.tsx";
import { Happenings } from "./happenings.tsx";

export const Requests: FC<{ visit: Visit; steps: Step[]; shadow: boolean }> = ({ visit, steps, shadow }) => (
  <Card
    title="Requests"
    note={visit.me.role !== "viewer" && "Open a result to see the original beside what the model was sent."}
  >
    <Table
      rows={steps}
      empty={`Single requests are kept for ${REQUEST_DAYS} days. Only this conversation's totals remain.`}
      columns={[
        {
          head: "Turn",
          cell: (step) => (
            <Named
              name={<span id={step.id}>{labelOfStep(step)}</span>}
              note={clockTimeOf(Date.parse(step.at), visit.timeZone).slice(11)}
            />
          ),
        },
        {
          head: "What happened",
          kind: "long",
          cell: (step) => <Happenings visit={visit} step={step} before={steps[steps.indexOf(step) - 1]} />,
        },
        {
          head: "Context",
          kind: "number",
          cell: (step) => step.purpose === "request" && count(sentIn(step)),
        },
        {
          head: "Cache reads",
          kind: "number",
          cell: ({ purpose, usage }) =>
            purpose === "request" &&
            percent(promptTokensOf(usage) ? usage.cacheRead / promptTokensOf(usage) : null),
        },
        { head: "Cost", kind: "number", cell: (step) => fineDollars(step.costUsd) },
        shadow
          ? { head: "Would save", kind: "number", cell: (step) => fineDollars(step.wouldSaveUsd) }
          : {
              head: "Saved",
              kind: "number",
              cell: (step) => <Saving usd={step.savedUsd} format={fineDollars} />,
            },
      ]}
    />
  </Card>
);

function sentIn({ mode, tokensBefore, tokensAfter }: Step): number {
  return mode === "shadow" ? tokensBefore : tokensAfter;
}

function slotOf(step: Step): Slot {
  const { id, fold, miss, retrievals } = step;
  const pauseMs = pauseBefore(step);
  const isMiss = miss && miss.cause !== "fold" && miss.cause !== "first_request";
  const marks = [
    pauseMs !== undefined && `Pause: ${duration(pauseMs)}`,
    fold && `Fold: ${compact(fold.tokensRemoved)} tokens`,
    isMiss && `Miss: ${MISS_ADVICE[miss.cause].title}`,
    retrievals > 0 && `Retrievals: ${retrievals}`,
  ];
  return {
    label: labelOfStep(step),
    href: `#${id}`,
    marks: marks.filter((mark) => typeof mark === "string"),
  };
}

export const RequestCharts: FC<{ steps: Step[] }> = ({ steps }) => {
  const slots = steps.map(slotOf);
  const tokens = (amount: (step: Step) => number): (number | null)[] =>
    steps.map((step) => (step.purpose === "request" ? amount(step) : null));
  return (
    <>
      <Chart
        title="Context size"
        note="Tokens in each request. P follows a pause, F is a fold, M a cache miss and R a retrieval."
        unit="tokens"
        slots={slots}
        series={[
          { name: "Sent", paint: "spend", values: tokens(sentIn) },
          { name: "Removed", paint: "saved", values: tokens((step) => step.tokensBefore - sentIn(step)) },
        ]}
      />
      {steps.some(({ costUsd }) => costUsd !== null) && (
        <Chart
          title="Cost"
          note="Folds and renewals cost money when they are made, and have to earn it back on later turns."
          unit="dollars"
          slots={slots}
          series={[
            { name: "Cost", paint: "spend", values: steps.map((step) => step.costUsd) },
            { name: "Saved", paint: "saved", values: steps.map((step) => step.savedUsd) },
          ]}
        />
      )}
    </>
  );
};

// One conversation's requests, as charts and as a table.
import type { Child, FC } from "hono/jsx";
import { clockTimeOf } from "../../days.ts";
import type { Notice } from "../../metering/entry.ts";
import { MISS_ADVICE, NOTICE_TITLES } from "../../metering/reports/advice.ts";
import type { LedgerRequest } from "../../metering/reports/requests.ts";
import { REQUEST_DAYS } from "../../metering/retention.ts";
import { promptTokensOf } from "../../tokens/usage.ts";
import { compact, count, dollars, fineDollars, percent, plural } from "../format.ts";
import { reportLink } from "../scope.ts";
import { path, type Query, type Visit } from "../visit.ts";
import { Badge, Card, Named, Saving, Table, type Tone } from "./basics.tsx";
import { Chart, type Slot } from "./charts.tsx";
import { Link } from "./figures.tsx";

/** A page of this conversation that shows content, or nothing for a viewer. */
export function contentLink(visit: Visit, page: string, query: Query = {}): string | undefined {
  if (visit.me.role === "viewer") return undefined;
  return reportLink(visit, path`/conversations/${visit.params.conversationId}` + page, query);
}

export const Requests: FC<{ visit: Visit; requests: LedgerRequest[]; shadow: boolean }> = ({
  visit,
  requests,
  shadow,
}) => (
  <Card
    title="Requests"
    note={visit.me.role !== "viewer" && "Open a result to see the original beside what the model was sent."}
  >
    <Table
      rows={requests}
      empty={`Single requests are kept for ${REQUEST_DAYS} days. Only this conversation's totals remain.`}
      columns={[
        {
          head: "Turn",
          cell: (row) => (
            <Named
              name={<span id={row.id}>Turn {row.turn + 1}</span>}
              note={clockTimeOf(Date.parse(row.at), visit.timeZone).slice(11)}
            />
          ),
        },
        {
          head: "What happened",
          kind: "long",
          cell: (row) => (
            <Happenings visit={visit} request={row} before={requests[requests.indexOf(row) - 1]} />
          ),
        },
        { head: "Context", kind: "number", cell: (row) => count(sentIn(row)) },
        {
          head: "Cache reads",
          kind: "number",
          cell: ({ usage }) =>
            percent(promptTokensOf(usage) ? usage.cacheRead / promptTokensOf(usage) : null),
        },
        { head: "Cost", kind: "number", cell: (row) => fineDollars(row.costUsd) },
        shadow
          ? { head: "Would save", kind: "number", cell: (row) => fineDollars(row.wouldSaveUsd) }
          : {
              head: "Saved",
              kind: "number",
              cell: (row) => <Saving usd={row.savedUsd} format={fineDollars} />,
            },
      ]}
    />
  </Card>
);

function sentIn({ mode, tokensBefore, tokensAfter }: LedgerRequest): number {
  return mode === "shadow" ? tokensBefore : tokensAfter;
}

export const RequestCharts: FC<{ requests: LedgerRequest[] }> = ({ requests }) => {
  const slots = requests.map(
    ({ id, turn, fold, miss, retrievals }): Slot => ({
      label: `Turn ${turn + 1}`,
      href: `#${id}`,
      marks: [
        ...(fold ? [`Fold: ${compact(fold.tokensRemoved)} tokens`] : []),
        ...(miss && miss.cause !== "fold" && miss.cause !== "first_request"
          ? [`Miss: ${MISS_ADVICE[miss.cause].title}`]
          : []),
        ...(retrievals > 0 ? [`Retrievals: ${retrievals}`] : []),
      ],
    }),
  );
  return (
    <>
      <Chart
        title="Context size"
        note="Tokens in each request. F is a fold, M a cache miss and R a retrieval."
        unit="tokens"
        slots={slots}
        series={[
          { name: "Sent", paint: "spend", values: requests.map(sentIn) },
          { name: "Removed", paint: "saved", values: requests.map((one) => one.tokensBefore - sentIn(one)) },
        ]}
      />
      {requests.some(({ costUsd }) => costUsd !== null) && (
        <Chart
          title="Cost"
          note="A fold often loses money on its own turn, and has to earn it back on later ones."
          unit="dollars"
          slots={slots}
          series={[
            { name: "Cost", paint: "spend", values: requests.map((one) => one.costUsd) },
            { name: "Saved", paint: "saved", values: requests.map((one) => one.savedUsd) },
          ]}
        />
      )}
    </>
  );
};

const Happenings: FC<{ visit: Visit; request: LedgerRequest; before: LedgerRequest | undefined }> = ({
  visit,
  request,
  before,
}) => {
  const { id, model, views, fold, miss, retrievals, outcome, status, notices } = request;
  const line = (tone: Tone, label: string, text: Child): Child => (
    <li>
      <Badge tone={tone}>{label}</Badge> <div>{text}</div>
    </li>
  );
  const lines = [
    outcome === "failed" && line("bad", "failed", `Status ${status}`),
    outcome === "cancelled" && line("warn", "cancelled", "The client left before the end"),
    before && before.model !== model && line("info", "model", `Changed from ${before.model} to ${model}`),
    miss &&
      miss.cause !== "first_request" &&
      line(
        miss.cause === "gateway" ? "bad" : "warn",
        "miss",
        `${MISS_ADVICE[miss.cause].title} (${miss.place === "model" ? model : miss.place}): ${miss.lostUsd === null ? `${compact(miss.tokens)} tokens` : dollars(miss.lostUsd)}`,
      ),
    fold &&
      line(
        "info",
        "fold",
        <Link href={contentLink(visit, path`/folds/${id}`)}>
          {plural(fold.calls, "call")} and {compact(fold.tokensRemoved)} tokens set aside
        </Link>,
      ),
    retrievals > 0 && line("info", "retrieval", `The model asked for ${plural(retrievals, "original")}`),
    ...notices.map((notice) => line("warn", "notice", NOTICE_TITLES[notice as Notice])),
    ...views.map(({ ref, viewId, tool, compressor, lossy, tokensBefore, tokensAfter }) =>
      line(
        "good",
        compressor,
        <>
          <Link href={contentLink(visit, path`/results/${ref}`, { request: id, view: viewId })}>
            {tool} result
          </Link>{" "}
          <span class="muted">
            {count(tokensBefore)} → {count(tokensAfter)} tokens{!lossy && ", lossless"}
          </span>
        </>,
      ),
    ),
  ].filter(Boolean);
  return lines.length > 0 ? <ul class="happenings">{lines}</ul> : null;
};

import type { FC } from "hono/jsx";
import { DAY_MS } from "../../days.ts";
import type { UsageReport } from "../../metering/reports/usage.ts";
import { withLabels } from "../fields.ts";
import { compact, count, dollars, moment, percent, plural } from "../format.ts";
import type { Page } from "../page.ts";
import { reportLink, reportQuery, timedQuery } from "../scope.ts";
import { Alert, Badge, Card, Empty, Table } from "../ui/basics.tsx";
import { Meter } from "../ui/charts.tsx";
import { Headline } from "../ui/figures.tsx";
import { Groups, TagGroups, tagGroupsOf } from "../ui/groups.tsx";
import { Renewals, renewalForecast } from "../ui/renewals.tsx";
import { choicesOf, Filters, ScopeTools } from "../ui/scope.tsx";
import { Trends } from "../ui/trends.tsx";
import type { Visit } from "../visit.ts";
import { CostFinding } from "./holdout.tsx";
import { Causes } from "./misses.tsx";

type Props = { visit: Visit; report: UsageReport };

/** A hint that no request has raised for this long has probably been acted on. */
const HINT_LIFETIME_MS = 3 * DAY_MS;

export const overview: Page = {
  path: "",
  nav: { group: "Savings", label: "Overview" },
  async render(visit) {
    const query = reportQuery(visit);
    const [report, holdout, choices] = await Promise.all([
      visit.call("GET /api/usage", query),
      visit.call("GET /api/holdout", timedQuery(visit)),
      choicesOf(visit),
    ]);
    const props = { visit, report };
    const [tagged, forecast] = await Promise.all([
      tagGroupsOf(visit, report.tagNames),
      renewalForecast(visit, report),
    ]);
    return {
      title: "Overview",
      intro: `${visit.me.role === "member" ? "Your own requests" : "Requests"}, by UTC day.`,
      tools: (
        <>
          <ScopeTools visit={visit} />
          <a class="button" href={reportLink(visit, "/conversations")}>
            See conversations
          </a>
          <a class="button" href={visit.address("GET /api/usage/export", { ...query, by: "day" })}>
            Export CSV
          </a>
        </>
      ),
      body: (
        <>
          <Filters visit={visit} choices={choices} timeZone="UTC" />
          {report.totals.requests === 0 ? (
            <Card>
              <Empty title="No requests in this period">
                Choose a longer one, remove a filter, or <a href={visit.link("/setup")}>connect a client</a>.
              </Empty>
            </Card>
          ) : (
            <>
              <Headline figures={report.totals} />
              <Warnings {...props} />
              {forecast}
              <Trends {...props} />
              <Renewals figures={report.totals} />
              {visit.me.role !== "member" && <Groups visit={visit} by="owner" groups={report.byOwner} />}
              {tagged && <TagGroups visit={visit} names={report.tagNames} {...tagged} />}
              <Card title="Holdout" aside={<a href={reportLink(visit, "/holdout")}>See the comparison</a>}>
                <CostFinding report={holdout} />
              </Card>
              <Card
                title="Cache misses"
                note="Ranked by what they cost."
                aside={<a href={reportLink(visit, "/misses")}>See each miss</a>}
              >
                <Causes visit={visit} misses={report.misses} />
              </Card>
              <Groups visit={visit} by="key" groups={report.byKey} />
              <Groups visit={visit} by="model" groups={report.byModel} />
              <Compressors {...props} />
              <Notices {...props} />
            </>
          )}
        </>
      ),
    };
  },
};

const Warnings: FC<Props> = ({ visit, report: { totals, hints, misses } }) => {
  const { gatewayMisses, unpricedRequests, shadow, subscription } = totals;
  const wouldHave = `${shadow.wouldSaveUsd < 0 ? "lost" : "saved"} ${dollars(Math.abs(shadow.wouldSaveUsd))}`;
  // The one-hour cache only pays where pauses are what the cache is lost to.
  const pausesLead = misses.find(({ expected }) => !expected)?.cause === "idle_expiry";
  return (
    <>
      {gatewayMisses > 0 && (
        <Alert
          tone="bad"
          title={`Trimtab itself caused ${plural(gatewayMisses, "cache miss", "cache misses")}`}
        >
          That is a bug. Please report{" "}
          <a href={reportLink(visit, "/misses", { cause: "gateway" })}>these requests</a>.
        </Alert>
      )}
      {hints
        .filter(({ lastAt }) => Date.now() - Date.parse(lastAt) < HINT_LIFETIME_MS)
        .filter(({ hint }) => hint !== "long_cache_off" || pausesLead)
        .map(({ title, cure, setting, requests, lastAt }) => (
          <Alert tone="warn" title={title}>
            {cure} Set <code>{setting}</code>. Seen in {plural(requests, "request")}, last on{" "}
            {moment(lastAt, visit.timeZone)}.
          </Alert>
        ))}
      {unpricedRequests > 0 && (
        <Alert tone="warn" title={`No price is known for ${plural(unpricedRequests, "request")}`}>
          The dollars leave those out. <a href={visit.link("/settings")}>Add the model's price</a> to count
          its future requests.
        </Alert>
      )}
      {shadow.requests > 0 && (
        <Alert
          tone="info"
          title={shadow.costUsd > 0 ? `Shadow mode would have ${wouldHave}` : "Shadow mode is measuring"}
        >
          It sent {plural(shadow.requests, "request")} unchanged
          {shadow.costUsd > 0 && `, for ${dollars(shadow.costUsd)}`}. Its estimate is no part of the net
          saving.
        </Alert>
      )}
      {subscription.requests > 0 && (
        <Alert tone="info" title={`A subscription covered ${plural(subscription.requests, "request")}`}>
          Those used {compact(subscription.tokens)} tokens, and are no part of the spend.
          {totals.subscriptionValueUsd > 0 &&
            ` At API prices they would have cost ${dollars(totals.subscriptionValueUsd)}.`}
        </Alert>
      )}
    </>
  );
};

const Compressors: FC<Props> = ({ report: { byCompressor } }) => {
  const removed = (row: (typeof byCompressor)[number]): number => row.tokensBefore - row.tokensAfter;
  const most = Math.max(...byCompressor.map(removed));
  return (
    <Card title="By compressor" note="Each result is counted once, although every later turn resends it.">
      <Table
        rows={byCompressor}
        empty="No tool output has been shortened in this period"
        columns={[
          {
            head: "Compressor",
            cell: (row) => (
              <span class="name">
                {row.compressor} {row.shadow && <Badge>shadow</Badge>}
              </span>
            ),
          },
          {
            head: "Share",
            kind: "long",
            cell: (row) => <Meter value={removed(row)} of={most} paint="saved" />,
          },
          { head: "Tokens removed", kind: "number", cell: (row) => compact(removed(row)) },
          { head: "Smaller by", kind: "number", cell: (row) => percent(removed(row) / row.tokensBefore) },
          { head: "Results", kind: "number", cell: (row) => count(row.views) },
          { head: "With omissions", kind: "number", cell: (row) => count(row.lossyViews) },
        ]}
      />
    </Card>
  );
};

const Notices: FC<Props> = ({ report: { notices, totals } }) => {
  const rows = [
    ...notices,
    { title: "The request failed", requests: totals.failedRequests },
    { title: "Usage was partly estimated, as for a cancelled stream", requests: totals.estimatedRequests },
  ].filter(({ requests }) => requests > 0);
  return rows.length === 0 ? null : (
    <Card title="Out of the ordinary">
      <Table
        rows={rows}
        empty="Nothing"
        columns={[
          { head: "What happened", kind: "long", cell: (row) => withLabels(row.title) },
          { head: "Requests", kind: "number", cell: (row) => count(row.requests) },
        ]}
      />
    </Card>
  );
};

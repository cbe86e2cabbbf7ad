import type { Child, FC } from "hono/jsx";
import type { Comparison, Metric, MetricName, Verdict } from "../../metering/holdout/compare.ts";
import type { HoldoutReport } from "../../metering/reports/holdout.ts";
import { axisPercent, compact, count, dollars, percent, signed } from "../format.ts";
import type { Page } from "../page.ts";
import { Badge, Card, Copyable, Named, Table, type Tone } from "../ui/basics.tsx";
import { Whisker } from "../ui/charts.tsx";
import { reportQuery, ScopeTools } from "../ui/scope.tsx";

interface Presentation {
  label: string;
  format(value: number): string;
  better: "lower" | "higher";
}

const METRICS: Record<MetricName, Presentation> = {
  costPerConversation: { label: "Cost per conversation", format: dollars, better: "lower" },
  tokensPerConversation: { label: "Tokens per conversation", format: compact, better: "lower" },
  turns: { label: "Turns", format: count, better: "lower" },
  cacheReadRatio: { label: "Cache-read ratio", format: percent, better: "higher" },
  uncachedTokens: { label: "Uncached tokens per conversation", format: compact, better: "lower" },
  repeatedCalls: { label: "Repeated calls", format: count, better: "lower" },
  successRate: { label: "Tasks solved", format: percent, better: "higher" },
  costPerSolved: { label: "Cost per solved task", format: dollars, better: "lower" },
  tokensPerSolved: { label: "Tokens per solved task", format: compact, better: "lower" },
};

const FINDINGS: Record<Metric["finding"], string> = {
  lower: "Lower",
  higher: "Higher",
  no_clear_difference: "No clear difference",
  not_enough_data: "Not enough data yet",
};

const VERDICTS: Record<Verdict, [Tone, string]> = {
  pass: ["good", "Pass"],
  fail: ["bad", "Fail"],
  not_enough_data: ["plain", FINDINGS.not_enough_data],
};

export const holdout: Page = {
  path: "/holdout",
  nav: { group: "Savings", label: "Holdout" },
  async render(visit) {
    const query = reportQuery(visit);
    const [report, { arms, baseline }] = await Promise.all([
      visit.call("GET /api/holdout", query),
      visit.call("GET /api/holdout/arms", { ...query, baseline: visit.query.baseline }),
    ]);
    const { treated, control } = report.metrics.turns;
    const outcome = [
      `curl -X PUT ${visit.url.origin}/api/conversations/$ID/outcome \\`,
      `  -H "authorization: Bearer $TRIMTAB_KEY" -d '{"solved": true}'`,
    ].join("\n");
    return {
      title: "Holdout",
      intro: "A random share of conversations is left untouched, so the bills themselves can be compared.",
      tools: <ScopeTools visit={visit} />,
      body: (
        <>
          <Card
            title="Did the bill go down?"
            aside={<a href={visit.link("/policy")}>Set the holdout's share</a>}
          >
            <CostFinding report={report} />
          </Card>
          {treated.conversations + control.conversations > 0 && (
            <Compared
              title="Trimtab against the holdout"
              names={["Trimtab", "Holdout"]}
              comparison={report}
              report={report}
            />
          )}
          {arms.map((arm) => (
            <Compared
              title={`Arm “${arm.arm}” against “${baseline}”, not randomised`}
              names={[arm.arm, baseline ?? ""]}
              comparison={arm}
              report={report}
            />
          ))}
          <Card
            title="Report outcomes"
            note="The verdict needs to know which tasks were solved. ID is the x-trimtab-conversation-id response header. Add an “arm” to compare set-ups of your own."
          >
            <Copyable text={outcome} />
          </Card>
        </>
      ),
    };
  },
};

/** The holdout's answer in a sentence. Without prices, tokens stand in for the bill. */
export const CostFinding: FC<{ report: HoldoutReport }> = ({ report: { metrics, ...report } }) => {
  const priced = metrics.costPerConversation.treated.conversations > 0;
  const name = priced ? "costPerConversation" : "tokensPerConversation";
  const { treated, control, change, interval, finding } = metrics[name];
  const sizes = `${count(treated.conversations)} optimised and ${count(control.conversations)} untouched conversations`;
  if (treated.conversations + control.conversations === 0)
    return <p class="muted">No holdout ran in this period. Savings stay estimates until one does.</p>;
  if (interval === null || change === null)
    return (
      <p>
        <Finding name={name} finding={finding} /> So far there are {sizes}. Each side needs at least{" "}
        {report.minimumConversations}.
      </p>
    );
  return (
    <p>
      <Finding name={name} finding={finding} /> {METRICS[name].label}:{" "}
      <strong>{signed(change * 100)}%</strong> with Trimtab, and between {signed(interval.low * 100)}% and{" "}
      {signed(interval.high * 100)}% at {axisPercent(report.confidence)} confidence. From{" "}
      {report.truncated && "the latest "}
      {sizes}.
    </p>
  );
};

function toneOf(name: MetricName, finding: Metric["finding"]): Tone {
  if (finding !== "lower" && finding !== "higher") return "plain";
  return finding === METRICS[name].better ? "good" : "bad";
}

const Finding: FC<{ name: MetricName; finding: Metric["finding"] }> = ({ name, finding }) => (
  <Badge tone={toneOf(name, finding)}>{FINDINGS[finding]}</Badge>
);

const Judged: FC<{ verdict: Verdict }> = ({ verdict }) => (
  <Badge tone={VERDICTS[verdict][0]}>{VERDICTS[verdict][1]}</Badge>
);

const Compared: FC<{
  title: string;
  names: [string, string];
  comparison: Comparison;
  report: HoldoutReport;
}> = (props) => {
  const { metrics, checks, verdict } = props.comparison;
  const { targets, confidence } = props.report;
  const rows = (Object.keys(METRICS) as MetricName[]).map((name) => ({
    name,
    ...METRICS[name],
    ...metrics[name],
  }));
  type Row = (typeof rows)[number];
  const side = (row: Row, { value, conversations }: Metric["treated"]): Child => (
    <Named name={value === null ? "–" : row.format(value)} note={`n = ${count(conversations)}`} />
  );
  const amount = ({ scale, format }: Row, value: number): string => {
    if (scale === "relative") return `${signed(value * 100)}%`;
    return format === percent ? `${signed(value * 100)} pts` : signed(value);
  };
  const conditions: [Verdict, string][] = [
    [checks.success, `Success no lower, to within ${targets.successMargin * 100} points`],
    [checks.cacheReadRatio, `Cache-read ratio no lower, to within ${targets.cacheReadMargin * 100} points`],
    [checks.tokensPerSolved, `Tokens per solved task down by ${axisPercent(-targets.tokensPerSolvedChange)}`],
  ];
  return (
    <Card
      title={props.title}
      aside={
        <span>
          Verdict: <Judged verdict={verdict} />
        </span>
      }
    >
      <ul class="checks">
        {conditions.map(([result, text]) => (
          <li>
            <Judged verdict={result} /> {text}
          </li>
        ))}
      </ul>
      <Table
        rows={rows}
        empty="No conversations"
        columns={[
          { head: "Measure", cell: (row) => <span class="name">{row.label}</span> },
          { head: props.names[0], kind: "number", cell: (row) => side(row, row.treated) },
          { head: props.names[1], kind: "number", cell: (row) => side(row, row.control) },
          {
            head: "Change",
            kind: "number",
            cell: (row) =>
              row.interval && row.change !== null ? (
                <Named
                  name={amount(row, row.change)}
                  note={`${amount(row, row.interval.low)} to ${amount(row, row.interval.high)}`}
                />
              ) : (
                "–"
              ),
          },
          {
            head: `${axisPercent(confidence)} interval`,
            kind: "long",
            cell: ({ name, interval, change, finding }) => {
              const tone = toneOf(name, finding);
              const paint = tone === "plain" ? "spend" : tone === "good" ? "saved" : "loss";
              return interval && change !== null && <Whisker {...interval} estimate={change} paint={paint} />;
            },
          },
          {
            head: "Finding",
            kind: "actions",
            cell: (row) => <Finding name={row.name} finding={row.finding} />,
          },
        ]}
      />
    </Card>
  );
};

import type { Child, FC } from "hono/jsx";
import type { Comparison, Metric, MetricName, Verdict } from "../../metering/holdout/compare.ts";
import type { HoldoutReport } from "../../metering/reports/holdout.ts";
import { axisPercent, compact, comparedDollars, count, percent, signed } from "../format.ts";
import type { Page } from "../page.ts";
import { timedQuery } from "../scope.ts";
import { Badge, Card, Copyable, Named, Table, type Tone } from "../ui/basics.tsx";
import { Whisker } from "../ui/charts.tsx";
import { choicesOf, Filters, ScopeTools } from "../ui/scope.tsx";

interface Presentation {
  label: string;
  format(value: number): string;
  /** Absent where a change is neither good nor bad in itself. */
  better?: "lower" | "higher";
}

const METRICS: Record<MetricName, Presentation> = {
  costPerConversation: { label: "Cost per conversation", format: comparedDollars, better: "lower" },
  tokensPerConversation: { label: "Tokens per conversation", format: compact, better: "lower" },
  turns: { label: "Turns", format: count, better: "lower" },
  cacheReadRatio: { label: "Cache-read ratio", format: percent },
  uncachedTokens: { label: "Uncached tokens per conversation", format: compact, better: "lower" },
  repeatedCalls: { label: "Repeated calls", format: count, better: "lower" },
  successRate: { label: "Tasks solved", format: percent, better: "higher" },
  costPerSolved: { label: "Cost per solved task", format: comparedDollars, better: "lower" },
  tokensPerSolved: { label: "Tokens per solved task", format: compact, better: "lower" },
};

const FINDINGS: Record<Metric["finding"], string> = {
  lower: "Lower",
  higher: "Higher",
  no_clear_difference: "No clear difference",
  not_enough_data: "Not enough data yet",
};

const VERDICTS: Record<Verdict, [Tone, string]> = {
  pass: ["good", "Met"],
  fail: ["warn", "Not met"],
  not_enough_data: ["plain", FINDINGS.not_enough_data],
};

const ACTIONS: Record<"keep" | "change" | "wait", [Tone, string]> = {
  keep: ["good", "It saves"],
  change: ["bad", "Change it"],
  wait: ["plain", "Not clear yet"],
};

export const holdout: Page = {
  path: "/holdout",
  nav: { group: "Savings", label: "Holdout" },
  async render(visit) {
    const query = timedQuery(visit);
    const [report, { arms, baseline }, choices] = await Promise.all([
      visit.call("GET /api/holdout", query),
      visit.call("GET /api/holdout/arms", { ...query, baseline: visit.query.baseline }),
      choicesOf(visit),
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
          <Filters visit={visit} choices={choices} timeZone={visit.timeZone} />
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
            note="Quality can only be compared if clients say which tasks were solved. ID is the x-trimtab-conversation-id response header. Add an “arm” to compare set-ups of your own."
          >
            <Copyable text={outcome} />
          </Card>
        </>
      ),
    };
  },
};

/** The holdout's answer, and what it rests on. */
export const CostFinding: FC<{ report: HoldoutReport }> = ({ report: { answer, metrics, ...report } }) => {
  const { treated, control, interval } = metrics.turns;
  if (answer.action === "start") return <p class="muted">{answer.text}</p>;
  return (
    <>
      <p class="answer">
        <Badge tone={ACTIONS[answer.action][0]}>{ACTIONS[answer.action][1]}</Badge> {answer.text}
      </p>
      {interval && (
        <p class="muted">
          From {report.truncated && "the latest "}
          {count(treated.conversations)} optimised and {count(control.conversations)} untouched conversations.
          Ranges are at {axisPercent(report.confidence)} confidence.
        </p>
      )}
    </>
  );
};

function toneOf(name: MetricName, finding: Metric["finding"]): Tone {
  if (!METRICS[name].better || (finding !== "lower" && finding !== "higher")) return "plain";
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
  const { metrics, checks } = props.comparison;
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
    [checks.cacheReadRatio, "Caching no worse: the cache-read ratio holds, or no more tokens go uncached"],
    [checks.tokensPerSolved, `Tokens per solved task down by ${axisPercent(-targets.tokensPerSolvedChange)}`],
  ];
  return (
    <Card title={props.title}>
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
      <h3>Further targets</h3>
      <ul class="checks">
        {conditions.map(([result, text]) => (
          <li>
            <Judged verdict={result} /> {text}
          </li>
        ))}
      </ul>
    </Card>
  );
};

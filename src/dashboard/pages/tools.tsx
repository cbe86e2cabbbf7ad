import type { ToolCosts } from "../../metering/reports/tool-costs.ts";
import { compact, count, dollars, percent, plural } from "../format.ts";
import type { Page } from "../page.ts";
import { reportQuery } from "../scope.ts";
import { Card, type Column, Named, Saving, Stat, Table } from "../ui/basics.tsx";
import { choicesOf, Filters, ScopeTools } from "../ui/scope.tsx";

const OWN_TOOLS = "The clients' own tools";
const NO_TOOLS = "No request had tools in this period";
const MAX_SHOWN = 100;

type Figures = Pick<ToolCosts["tools"][number], "tokens" | "costUsd" | "calls" | "deferredShare">;

const COLUMNS: Column<Figures>[] = [
  { head: "Schema tokens", kind: "number", cell: (row) => compact(row.tokens) },
  { head: "Cost", kind: "number", cell: (row) => dollars(row.costUsd) },
  { head: "Calls", kind: "number", cell: (row) => count(row.calls) },
  { head: "Deferred", kind: "number", cell: (row) => percent(row.deferredShare) },
];

function costOf(rows: Figures[]): number | null {
  const isUnpriced = rows.length > 0 && rows.every(({ costUsd }) => costUsd === null);
  return isUnpriced ? null : rows.reduce((all, { costUsd }) => all + (costUsd ?? 0), 0);
}

export const tools: Page = {
  path: "/tools",
  nav: { group: "Savings", label: "Tools" },
  async render(visit) {
    const [costs, { totals }, choices] = await Promise.all([
      visit.call("GET /api/usage/tool-costs", reportQuery(visit)),
      visit.call("GET /api/usage", reportQuery(visit)),
      choicesOf(visit),
    ]);
    const { server: chosen } = visit.query;
    const listed = costs.tools.filter(({ server }) => !chosen || (server ?? OWN_TOOLS) === chosen);
    const uncalled = costs.tools.filter(({ calls }) => calls === 0);
    const { requests, searches, savedUsd } = totals.deferredTools;
    return {
      title: "Tools",
      intro: "A tool's definition is paid for in every request that carries it, whether or not it is called.",
      tools: <ScopeTools visit={visit} />,
      body: (
        <>
          <Filters visit={visit} choices={choices} timeZone="UTC" />
          <div class="stats">
            <Stat
              label="Cost of definitions"
              value={dollars(costOf(costs.servers))}
              note={plural(costs.tools.length, "tool")}
            />
            <Stat
              label="Paid for uncalled tools"
              value={dollars(costOf(uncalled))}
              note={plural(uncalled.length, "tool")}
            />
            <Stat
              label="Saved by deferring"
              value={<Saving usd={savedUsd} />}
              note="Estimated, and net of searches"
            />
            <Stat
              label="Searches for tools"
              value={count(searches)}
              note={`In ${plural(requests, "request")} that deferred`}
            />
          </div>
          <Card title="MCP servers" note="Removing a server that is rarely called saves its whole cost.">
            <Table
              rows={costs.servers}
              empty={NO_TOOLS}
              columns={[
                {
                  head: "Server",
                  kind: "long",
                  cell: ({ server, tools, uncalledTools }) => (
                    <Named
                      name={
                        <a href={`${visit.here({ server: server ?? OWN_TOOLS })}#tools`}>
                          {server ?? OWN_TOOLS}
                        </a>
                      }
                      note={`${plural(tools, "tool")}, ${count(uncalledTools)} never called`}
                    />
                  ),
                },
                ...COLUMNS,
              ]}
            />
          </Card>
          <div id="tools">
            <Card
              title={chosen ? `Tools: ${chosen}` : "Tools"}
              note={
                listed.length > MAX_SHOWN &&
                `The ${MAX_SHOWN} most costly of ${count(listed.length)}. The API lists the rest.`
              }
              aside={
                chosen && (
                  <a class="button" href={visit.here({ server: undefined })}>
                    All servers
                  </a>
                )
              }
            >
              <Table
                rows={listed.slice(0, MAX_SHOWN)}
                empty={NO_TOOLS}
                columns={[
                  {
                    head: "Tool",
                    kind: "long",
                    cell: ({ name, requests }) => (
                      <Named name={name} note={`Offered in ${plural(requests, "request")}`} />
                    ),
                  },
                  ...COLUMNS,
                ]}
              />
            </Card>
          </div>
        </>
      ),
    };
  },
};

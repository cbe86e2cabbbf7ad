import { pipeline } from "node:stream/promises";
import { type Command, Option } from "commander";
import { day } from "../arguments.ts";
import { codeOf, Failure, messageOf } from "../failure.ts";
import { count, money, percent } from "../figures.ts";
import { print, table, wantsJson } from "../output.ts";
import { connectToTenant, tenantOption } from "../tenant.ts";

interface Figures {
  requests: number;
  costUsd: number | null;
  savedUsd: number | null;
  savedShare: number | null;
  cacheReadRatio: number | null;
  tokensBefore: number;
  tokensAfter: number;
  unpricedRequests: number;
  subscription: { requests: number };
  shadow: { requests: number; wouldSaveUsd: number };
}

interface Options {
  by?: string;
  export?: string;
  from?: string;
  to?: string;
  keyId?: string;
  model?: string;
}

const LISTS: Record<string, string> = { conversation: "/api/conversations", request: "/api/usage/requests" };

export function addUsage(program: Command): void {
  program
    .command("usage")
    .description("show or export spend and savings")
    .addOption(tenantOption())
    .option("--from <day>", "the first day, in UTC (default: 30 days in all)", day)
    .option("--to <day>", "the last day (default: today)", day)
    .option("--key-id <id>", "only this key")
    .option("--model <model>", "only this model")
    .addOption(
      new Option("--by <what>", "a row for each").choices([
        "day",
        "key",
        "owner",
        "model",
        ...Object.keys(LISTS),
      ]),
    )
    .addOption(
      new Option("--export <format>", "write every column, by request unless --by is given").choices([
        "csv",
        "jsonl",
      ]),
    )
    .action(usage);
}

async function usage(
  { by, export: format, from, to, keyId, model }: Options,
  command: Command,
): Promise<void> {
  if (format && wantsJson(command)) throw new Failure("Choose either --export or --json.", "usage");
  if (by === "request" && !format && !wantsJson(command)) {
    throw new Failure("Requests have too many columns for a table. Add --export csv, or --json.", "usage");
  }
  const { client, tenantId } = await connectToTenant(command);
  const query = { tenantId, from, to, keyId, model };

  if (format) {
    await copyOut(
      await client.send("GET", "/api/usage/export", { query: { ...query, by, format }, timeoutSeconds: 900 }),
    );
  } else if (by) {
    const list = LISTS[by];
    const groups = await client.list<Figures & { id: string; name?: string }>(
      list ?? "/api/usage/groups",
      list ? query : { ...query, by },
    );
    const rows = wantsJson(command) ? [] : groups.map((it) => [it.name ?? it.id, ...cellsOf(it)]);
    print(command, groups, table([[by, ...HEADINGS].map((text) => text.toUpperCase()), ...rows]));
  } else {
    const report = await client.json<{ from: string; to: string; totals: Figures }>("GET", "/api/usage", {
      query,
    });
    print(
      command,
      report,
      `Tenant ${tenantId}, ${report.from} to ${report.to}\n\n${summaryOf(report.totals)}`,
    );
  }
}

async function copyOut({ body }: Response): Promise<void> {
  try {
    if (body) await pipeline(body, process.stdout, { end: false });
  } catch (error) {
    if (codeOf(error) !== "EPIPE")
      throw new Failure(`The export broke off and is incomplete: ${messageOf(error)}.`);
  }
}

const HEADINGS = ["Requests", "Cost", "Saved (estimate)", "Read from cache", "Tokens before", "Tokens after"];

function cellsOf(it: Figures): string[] {
  const share = it.savedShare === null ? "" : ` (${percent(it.savedShare)})`;
  return [
    count(it.requests),
    money(it.costUsd),
    money(it.savedUsd) + share,
    percent(it.cacheReadRatio),
    count(it.tokensBefore),
    count(it.tokensAfter),
  ];
}

function summaryOf(totals: Figures): string {
  const { unpricedRequests, subscription, shadow } = totals;
  const rows = cellsOf(totals).map((cell, index) => [HEADINGS[index], cell]);
  if (unpricedRequests > 0)
    rows.push(["Requests with no known price", `${count(unpricedRequests)}, left out of the dollars`]);
  if (subscription.requests > 0)
    rows.push(["Subscription requests", `${count(subscription.requests)}, left out of the dollars`]);
  if (shadow.requests > 0) rows.push(["Shadow mode would have saved", money(shadow.wouldSaveUsd)]);
  return table(rows);
}

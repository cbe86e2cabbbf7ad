import { pipeline } from "node:stream/promises";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { Figures } from "../../src/metering/reports/figures.ts";
import { day } from "../arguments.ts";
import { Client } from "../client.ts";
import { codeOf, Failure, messageOf } from "../failure.ts";
import { count, money, percent } from "../figures.ts";
import { print, table, wantsJson } from "../output.ts";
import { connectToTenant, tenantOption } from "../tenant.ts";

interface Options {
  by?: string;
  export?: string;
  from?: string;
  to?: string;
  keyId?: string;
  model?: string;
  ownerId?: string;
  tags?: string;
  session?: string;
}

const GROUPINGS = ["day", "key", "owner", "model", "conversation", "request"];

function grouping(text: string): string {
  if (GROUPINGS.includes(text) || /^tag:./.test(text)) return text.toLowerCase();
  throw new InvalidArgumentError(`Allowed choices are ${GROUPINGS.join(", ")} and tag:NAME.`);
}

export function addUsage(program: Command): void {
  program
    .command("usage")
    .description("show or export spend and savings")
    .addOption(tenantOption())
    .option("--from <day>", "the first day, in UTC (default: 30 days in all)", day)
    .option("--to <day>", "the last day (default: today)", day)
    .option("--owner-id <id>", "only this person or app")
    .option("--key-id <id>", "only this key")
    .option("--model <model>", "only this model")
    .option("--tags <tags>", 'only requests with all of these, such as "team=search, pr=41"')
    .option("--by <what>", `a row for each ${GROUPINGS.join(", ")} or tag:NAME`, grouping)
    .addOption(
      new Option("--session <id>", "one run of an agent, with its subagents and side requests").conflicts([
        "from",
        "to",
        "ownerId",
        "keyId",
        "model",
        "tags",
        "by",
        "export",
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
  { by, export: format, from, to, ownerId, keyId, model, tags, session }: Options,
  command: Command,
): Promise<void> {
  if (format && wantsJson(command)) throw new Failure("Choose either --export or --json.", "usage");
  if (by === "request" && !format && !wantsJson(command)) {
    throw new Failure("Requests have too many columns for a table. Add --export csv, or --json.", "usage");
  }
  const { client, tenantId } = await connectToTenant(command);
  const query = { from, to, ownerId, keyId, model, tags };

  if (session) {
    const report = await client.call("GET /api/sessions/{sessionId}", { sessionId: session });
    const rows = report.conversations.map((it) => [it.id, it.sessionPart, ...cellsOf(it)]);
    const headings = ["conversation", "part", ...HEADINGS].map((text) => text.toUpperCase());
    print(command, report, table([headings, ...rows, ["Total", "", ...cellsOf(report.totals)]]));
  } else if (format) {
    const patient = new Client(client.url, client.token, { subject: { tenantId }, timeoutSeconds: 900 });
    await copyOut(await patient.send("GET /api/usage/export", { ...query, by, format }));
  } else if (by === "request") {
    print(command, await client.all("GET /api/usage/requests", query), "");
  } else if (by) {
    const groups =
      by === "conversation"
        ? await client.all("GET /api/conversations", query)
        : await client.all("GET /api/usage/groups", { ...query, by });
    const withPerson = by === "key" || by === "conversation";
    const rows = groups.map((it) => [
      "name" in it ? it.name : it.id,
      ...cellsOf(it),
      ...(withPerson ? [it.ownerName] : []),
    ]);
    print(
      command,
      groups,
      table([
        [by, ...HEADINGS, ...(withPerson ? ["person"] : [])].map((text) => text.toUpperCase()),
        ...rows,
      ]),
    );
  } else {
    const report = await client.call("GET /api/usage", query);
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
  const { unpricedRequests, subscription, shadow, deferredTools } = totals;
  const rows = cellsOf(totals).map((cell, index) => [HEADINGS[index], cell]);
  if (deferredTools.requests > 0) rows.push(["Saved by deferring tools", money(deferredTools.savedUsd)]);
  if (unpricedRequests > 0)
    rows.push(["Requests with no known price", `${count(unpricedRequests)}, left out of the dollars`]);
  if (subscription.requests > 0)
    rows.push(["Subscription requests", `${count(subscription.requests)}, left out of the dollars`]);
  if (totals.subscriptionValueUsd > 0)
    rows.push(["Their value at API prices", `${money(totals.subscriptionValueUsd)}, which is not spend`]);
  if (shadow.requests > 0) rows.push(["Shadow mode would have saved", money(shadow.wouldSaveUsd)]);
  return table(rows);
}

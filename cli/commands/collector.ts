import { type Command, Option } from "commander";
import type { Answer } from "../../src/api/client.ts";
import { parseHeaders } from "../../src/metering/otlp/headers.ts";
import { Failure } from "../failure.ts";
import { print, table } from "../output.ts";
import { connectToTenant, tenantOption } from "../tenant.ts";

/** Headers come from the environment, because other users can see a command's arguments. */
const HEADERS_VARIABLE = "OTEL_EXPORTER_OTLP_HEADERS";

function printCollector(command: Command, shown: Answer<"GET /api/tenants/{tenantId}/collector">): void {
  const { collector } = shown;
  const rows = collector && [
    ["Address", collector.origin],
    ["Headers", collector.headerNames.join(", ") || "none"],
    ["Encoding", collector.encoding],
    [
      "Last answer",
      collector.lastResult ? `${collector.lastResult}, since ${collector.lastResultSince}` : "none yet",
    ],
  ];
  print(command, shown, rows ? table(rows) : "No collector is set.");
}

export function addCollector(program: Command): void {
  const collector = program
    .command("collector")
    .description("send a span for each request to your OpenTelemetry collector")
    .addOption(tenantOption());

  collector
    .command("show")
    .description("show the collector, and how it last answered")
    .action(async (_, command: Command) => {
      const { client } = await connectToTenant(command);
      printCollector(command, await client.call("GET /api/tenants/{tenantId}/collector"));
    });

  collector
    .command("set <address>")
    .description(`name an OTLP/HTTP endpoint; its headers are read from $${HEADERS_VARIABLE}`)
    .addOption(new Option("--encoding <encoding>", "protobuf unless given").choices(["protobuf", "json"]))
    .action(async (url: string, { encoding }: { encoding?: string }, command: Command) => {
      const body = {
        url,
        encoding,
        headers: parseHeaders(process.env[HEADERS_VARIABLE] ?? "", HEADERS_VARIABLE),
      };
      const { client } = await connectToTenant(command);
      printCollector(command, await client.call("PUT /api/tenants/{tenantId}/collector", { body }));
    });

  collector
    .command("test")
    .description("send it one span")
    .action(async (_, command: Command) => {
      const { client } = await connectToTenant(command);
      const answer = await client.call("POST /api/tenants/{tenantId}/collector/test");
      if (!answer.delivered) throw new Failure(`The collector did not take the span: ${answer.result}.`);
      print(command, answer, `The collector took a span in the trace ${answer.traceId}.`);
    });

  collector
    .command("remove")
    .description("stop sending spans")
    .action(async (_, command: Command) => {
      const { client } = await connectToTenant(command);
      await client.send("DELETE /api/tenants/{tenantId}/collector");
      print(command, { removed: true }, "No more spans will be sent.");
    });
}

import type { Command } from "commander";
import type { Holder, Shown } from "../../src/api/admin/layers.ts";
import type { Pause } from "../../src/tenancy/settings.ts";
import type { Client } from "../client.ts";
import { connectToLevel, withLevels } from "../level.ts";
import { note, print } from "../output.ts";

export function addPause(program: Command): void {
  for (const [name, description, paused] of [
    ["pause", "stop new rewriting at once, without breaking running conversations", true],
    ["resume", "undo a pause", false],
  ] as const) {
    withLevels(program.command(name).description(description))
      .option("--compressor <name>", "only this compressor")
      .action(({ compressor }: { compressor?: string }, command: Command) =>
        turn(command, paused, compressor),
      );
  }
}

async function turn(command: Command, paused: boolean, compressor: string | undefined): Promise<void> {
  const { client, base, name } = await connectToLevel(command);
  let body: { paused?: boolean; compressors?: string[] } = { paused };
  if (compressor !== undefined) {
    const { overrides } = await client.call(`GET ${base}/pause`);
    const others = (overrides.compressors ?? []).filter((other) => other !== compressor);
    body = { compressors: paused ? [...others, compressor] : others };
  }
  const layer = await client.call(`PATCH ${base}/pause`, { body });
  print(command, layer, `Rewriting for ${name} is ${stateOf(layer)}.`);
  if (body.paused === false && layer.overrides.compressors?.length)
    note("To resume a compressor, name it with --compressor.");
  if (body.paused && !command.opts().keyId) await noteDependence(client, base);
}

/** Those who pause are often about to leave, and need to know who would be hurt. */
async function noteDependence(client: Client, base: Holder): Promise<void> {
  const status = await client.call(
    base === "/api/deployment" ? "GET /api/deployment" : "GET /api/tenants/{tenantId}/status",
  );
  note(
    `Conversations that still depend on the gateway: ${status.dependentConversations} (${status.activeDependentConversations} used in the last day).`,
  );
}

function stateOf({ overrides, effective }: Shown<Pause>): string {
  if (effective.paused) return overrides.paused ? "paused" : "still paused at a higher level";
  return effective.compressors.length > 0
    ? `on, with these paused: ${effective.compressors.join(", ")}`
    : "on";
}

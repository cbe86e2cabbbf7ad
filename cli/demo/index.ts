import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Command } from "commander";
import {
  DEFAULT_MODELS,
  type Reply,
  type Seen,
  type Simulator,
  startSimulator,
} from "../../simulator/index.ts";
import { sum } from "../../src/planner/history/draft.ts";
import { DEFAULT_POLICY } from "../../src/planner/policy.ts";
import { ratesFor } from "../../src/prices/index.ts";
import { Client } from "../client.ts";
import { money, percent } from "../figures.ts";
import { ManualClock } from "../local/clock.ts";
import type { LocalGateway } from "../local/gateway.ts";
import { runLocalGateway } from "../local/run.ts";
import { note, print, table } from "../output.ts";
import { coding, coffeeBreak } from "./coding.ts";
import { onCall, quickQuestion, sampleRequest } from "./others.ts";
import { play } from "./play.ts";
import type { Scene } from "./scene.ts";

/** The scenes are played on a manual clock that starts this long ago, which is more than they take. */
const SCENES_MS = 10 * 60 * 60_000;

interface Comparison {
  name: string;
  requests: number;
  retrievals: number;
  directUsd: number;
  gatewayUsd: number;
}

/** Both bills are the provider's own. Each has its own credential, and so its own cache. */
async function compare(
  scene: Scene,
  provider: Simulator,
  gateway: LocalGateway,
  clock: ManualClock,
): Promise<Comparison> {
  const { name } = scene;
  const [direct, behind] = ["direct", "gateway"].map((arm) => `${arm}-${name.replaceAll(" ", "-")}`);
  const { key } = await new Client(gateway.url, gateway.key).call("POST /api/tenants/{tenantId}/keys", {
    tenantId: "local",
    body: { name },
  });
  const wait = (ms: number): Promise<void> => clock.advance(ms);
  await play(scene, provider, { baseUrl: provider.url, key: direct }, wait);
  const retrievals = await play(
    scene,
    provider,
    {
      baseUrl: gateway.url,
      key: behind,
      headers: { "x-trimtab-key": key },
    },
    wait,
  );
  // Renewals that were wasted after the last reply belong on the bill too.
  await wait(DEFAULT_POLICY.keepWarmMinutes * 60_000);
  const { requests, usd } = provider.bill(direct);
  return { name, requests, retrievals, directUsd: usd, gatewayUsd: provider.bill(behind).usd };
}

/** Lets a newcomer see what the gateway made of their request. */
function showWhatArrived({ latest }: Seen): Reply {
  const results = latest.map(({ text }) => text).join("\n\n");
  return {
    text: results
      ? `The simulated model was sent this:\n${results}`
      : "This is a simulated model. Send it a tool result, and it shows what arrived.",
  };
}

function billsOf(conversations: Comparison[]): string {
  const totalOf = (field: Exclude<keyof Comparison, "name">): number => sum(conversations, (it) => it[field]);
  const all = {
    name: "all",
    requests: totalOf("requests"),
    retrievals: totalOf("retrievals"),
    directUsd: totalOf("directUsd"),
    gatewayUsd: totalOf("gatewayUsd"),
  };
  return table([
    ["CONVERSATION", "REQUESTS", "DIRECT", "THROUGH TRIMTAB", "SAVED", "RETRIEVALS"],
    ...[...conversations, all].map(({ name, requests, directUsd, gatewayUsd, retrievals }) => [
      name,
      requests,
      money(directUsd),
      money(gatewayUsd),
      percent(1 - gatewayUsd / directUsd),
      retrievals,
    ]),
  ]);
}

function tourOf(conversations: Comparison[], { url, key }: LocalGateway, requestFile: string): string {
  return `
${billsOf(conversations)}

The gateway is real; the provider is simulated, and the model's replies are scripted. The bills are the
simulator's, at list prices, with prompt caching on both sides and with retrievals and renewals paid for. A negative
saving is a loss. For figures from your own logs, run "trimtab replay".

Send a request of 200 log lines. The reply shows what the model was sent in their place:

  curl -si ${url}/v1/messages -H "x-api-key: demo" -H "x-trimtab-key: ${key}" --data-binary "@${requestFile}"

See each conversation, and each original beside its view:

  ${url}/dashboard
  Sign in with the key ${key}

Ctrl-C stops the gateway and deletes its data.`;
}

export async function runDemo(port: number, command: Command): Promise<void> {
  const provider = await startSimulator({
    keep: 1,
    rates: (model, promptTokens) => ratesFor(model, { promptTokens }),
  });
  const stateFolder = mkdtempSync(join(tmpdir(), "trimtab-demo-"));
  const requestFile = join(stateFolder, "request.json");
  note("Starting a gateway and a simulated provider. Nothing leaves this machine.");
  try {
    await runLocalGateway(
      { port, stateFolder, manualClock: true, vars: { TRIMTAB_DEFAULT_UPSTREAM: provider.url } },
      async (gateway) => {
        const clock = new ManualClock(gateway.url, Date.now() - SCENES_MS);
        provider.options.now = () => clock.now;
        const conversations: Comparison[] = [];
        for (const scene of [coding(), coffeeBreak(), onCall(), quickQuestion()]) {
          note(`Playing the ${scene.name}, direct and then through the gateway…`);
          conversations.push(await compare(scene, provider, gateway, clock));
        }
        // From here on the gateway's clock follows the real one. A tick fails only while the gateway stops.
        await clock.advance(Math.max(0, Date.now() - clock.now));
        setInterval(() => clock.set(Date.now()).catch(() => {}), 1000).unref();
        provider.options.reply = showWhatArrived;
        writeFileSync(requestFile, JSON.stringify(sampleRequest(DEFAULT_MODELS.claude), null, 2));
        const { url, key } = gateway;
        print(
          command,
          { simulated: true, conversations, url, key, requestFile },
          tourOf(conversations, gateway, requestFile),
        );
      },
    );
  } finally {
    await provider.stop();
    rmSync(stateFolder, { recursive: true, force: true });
  }
}

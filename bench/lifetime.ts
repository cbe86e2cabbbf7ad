// What renewals and the one-hour cache earn or lose for people who pause in different ways. Each works three times
// over, on one clock: direct with five-minute markers, direct with one-hour markers, and through the gateway.
// Usage: node bench/lifetime.ts [conversations]

import { Agent, startSimulator } from "../simulator/index.ts";
import { seeded } from "../src/metering/holdout/intervals.ts";
import { renewalIntervalMs } from "../src/planner/caching/pauses.ts";
import { ratesFor } from "../src/prices/index.ts";
import { startGateway } from "../test/support/gateway.ts";

const CONVERSATIONS = Number(process.argv[2] ?? 20);
const MINUTE = 60_000;
/** The pause before a person's next message is log-normal. */
const PEOPLE = [
  { name: "script", medianMinutes: 0.05, spread: 0.3 },
  { name: "attentive", medianMinutes: 0.7, spread: 1.1 },
  { name: "interrupted", medianMinutes: 2, spread: 1.3 },
  { name: "multitasking", medianMinutes: 8, spread: 1 },
  { name: "mostly away", medianMinutes: 150, spread: 0.8 },
];
const SYSTEM = "Keep changes small, and run the tests. ".repeat(900);

const sim = await startSimulator({
  keep: 1,
  rates: (model, promptTokens) => ratesFor(model, { promptTokens }),
});
const gateway = await startGateway({ upstream: sim.url });
sim.options.now = gateway.now;

/** One conversation's requests: two to eight messages from the person, each followed by up to eight calls. */
function stepsFor({ medianMinutes, spread }: (typeof PEOPLE)[number], random: () => number) {
  const upTo = (most: number): number => Math.floor(random() * (most + 1));
  const normal = (): number => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  return Array.from({ length: 2 + upTo(6) }, (_, message) => {
    const calls = upTo(8);
    const thinking = message ? medianMinutes * Math.exp(spread * normal()) : 120;
    return Array.from({ length: calls + 1 }, (_, call) => ({
      minutes: call ? 0.1 + random() / 2 : thinking,
      lines: call < calls ? 5 + upTo(100) : 0,
    }));
  }).flat();
}

/** No compressor shortens it, so the lifetime is all that differs between the bills. */
const sourceOf = (step: number, lines: number): string =>
  Array.from({ length: lines }, (_, i) => `export const rate${step}x${i} = base(${step * 991 + i});`).join(
    "\n",
  );

/** Stops wherever a renewal may be due. */
async function pause(ms: number): Promise<void> {
  const interval = renewalIntervalMs(5 * MINUTE);
  for (let left = ms; left > 0; left -= interval)
    await gateway.advanceClock(Math.min(left, interval), { only: "WARMER", alarms: left >= interval });
}

async function measure(person: (typeof PEOPLE)[number]) {
  const tenant = await gateway.newTenant({ policy: { mode: "lossless", longCache: true } });
  const routes = [
    { baseUrl: sim.url, markers: "5m" },
    { baseUrl: sim.url, markers: "1h" },
    { baseUrl: gateway.url, markers: "5m", headers: { "x-trimtab-key": tenant.key } },
  ].map((route, i) => ({ ...route, key: `${tenant.id}-${i}` }));
  const random = seeded(2026);
  const counts = { requests: 0, bridged: 0, bought: 0 };
  for (let n = 0; n < CONVERSATIONS; n++) {
    const clients = routes.map((route) => new Agent({ protocol: "anthropic", system: SYSTEM, ...route }));
    for (const [step, { minutes, lines }] of stepsFor(person, random).entries()) {
      await pause(Math.round(minutes * MINUTE));
      sim.options.reply = () => ({
        text: "One moment. ".repeat(50),
        calls: lines ? [{ name: "bash", input: { command: `cat part${step}.ts` } }] : [],
      });
      for (const client of clients) {
        if (client.messages.at(-1)?.role !== "user") client.user(`Task ${n}, part ${step}.`);
        await client.step();
        if (lines) client.answer(sourceOf(step, lines));
      }
      counts.requests++;
      if (minutes > 5 && minutes <= 60) counts.bridged++;
    }
    if (sim.last.usage.cacheWrite1h > 0) counts.bought++;
  }
  await gateway.settled();
  const { totals } = (await gateway.api("GET", "/api/usage?from=2000-01-01", { token: tenant.key })).body;
  const [short, long, chosen] = routes.map(({ key }) => sim.bill(key).usd);
  const share = (part: number, whole = short): string => `${((100 * part) / whole).toFixed(1)}%`;
  return {
    person: person.name,
    requests: counts.requests,
    "after 5 to 60 min": share(counts.bridged, counts.requests),
    "always an hour saves": share(short - long),
    "hour chosen": `${counts.bought} of ${CONVERSATIONS}`,
    renewals: totals.renewals.count,
    "the gateway saves": share(short - chosen),
    "the ledger says": share(totals.savings.lifetime),
  };
}

try {
  const rows = [];
  for (const person of PEOPLE) rows.push(await measure(person));
  console.table(rows);
} finally {
  await Promise.all([gateway.stop(), sim.stop()]);
}

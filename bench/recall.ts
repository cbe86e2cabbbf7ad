// How recall's latency grows from 1,000 facts to 100,000, through the real Worker and D1's simulator.
import { indexEntryOf } from "../src/memory/terms.ts";
import { sealJson } from "../src/tenancy/cipher.ts";
import { startGateway } from "../test/support/gateway.ts";
import { inside } from "../test/support/inside.ts";

const SIZES = [1000, 100_000];
const VOCABULARY = 30_000;
const ROUNDS = 40;
const PER_STATEMENT = 1000;

let seed = 1;
function random(): number {
  seed = (seed * 48_271) % 2_147_483_647;
  return seed / 2_147_483_647;
}

/** Word frequencies follow Zipf's law, as in real text: the commonest is in over half of the facts. */
const wordAt = (rank: number): string => `w${rank}`;
const anyWord = (): string => wordAt(Math.floor(VOCABULARY ** random()));
const words = (count: number, pick: () => string): string => Array.from({ length: count }, pick).join(" ");

type Gateway = Awaited<ReturnType<typeof startGateway>>;

/** Writes the rows that `remember` would, many at a time. */
async function fill(gateway: Gateway, size: number): Promise<string[]> {
  const { tenantId, ownerId, cipher } = (await inside(gateway)).principal;
  const texts = Array.from({ length: size }, () => words(12, anyWord));
  for (let start = 0; start < size; start += PER_STATEMENT) {
    const batch = texts.slice(start, start + PER_STATEMENT).map(async (text, offset) => {
      return [start + offset + 1, await sealJson(cipher, text), indexEntryOf(cipher, "default", text)];
    });
    const rows = JSON.stringify(await Promise.all(batch));
    await gateway.db.batch([
      gateway.db
        .prepare(
          `INSERT INTO facts (seq, id, tenant_id, project, sealed_text, gist, owner_id, client, saved_at)
           SELECT value ->> 0, 'm' || (1e14 + key + ?4), ?2, 'default', value ->> 1, value ->> 0, ?3, 'bench', 0
             FROM json_each(?1)`,
        )
        .bind(rows, tenantId, ownerId, start),
      gateway.db
        .prepare("INSERT INTO fact_terms (rowid, terms) SELECT value ->> 0, value ->> 2 FROM json_each(?)")
        .bind(rows),
    ]);
  }
  return texts;
}

const stores = [];
for (const size of SIZES) {
  const gateway = await startGateway();
  stores.push({ gateway, texts: await fill(gateway, size) });
}

const QUERIES: Record<string, (fact: string) => string> = {
  "five words of one fact": (fact) => fact.split(" ").slice(0, 5).join(" "),
  "the commonest words only": () => words(3, () => wordAt(1 + Math.floor(random() * 5))),
  "forty words": (fact) => `${fact} ${words(28, anyWord)}`,
};

const table = [];
for (const [name, queryOf] of Object.entries(QUERIES)) {
  const runs = stores.map((store) => ({ ...store, times: [] as number[], hits: 0 }));
  // The sizes take turns, so that a busy moment on the machine slows both.
  for (let round = 0; round < ROUNDS; round++)
    for (const run of runs) {
      const fact = run.texts[Math.floor(random() * run.texts.length)] ?? "";
      const request = { token: run.gateway.key, body: { query: queryOf(fact) } };
      const started = performance.now();
      const { body } = await run.gateway.api("POST", "/api/memory/recall", request as never);
      run.times.push(performance.now() - started);
      if (body.facts.some((found: { text: string }) => found.text === fact)) run.hits++;
    }
  const [small = 0, large = 0] = runs.map(({ times }) => times.sort((a, b) => a - b)[ROUNDS / 2]);
  table.push({
    query: name,
    "ms at 1,000": Math.round(small),
    "ms at 100,000": Math.round(large),
    ratio: Number((large / small).toFixed(1)),
    "fact found at 100,000": queryOf.length > 0 ? `${runs.at(-1)?.hits} of ${ROUNDS}` : "",
  });
}
console.table(table);
await Promise.all(stores.map(({ gateway }) => gateway.stop()));

// Folds under each provider's own rules for caches, prices and reasoning.
import { describe, expect, it } from "vitest";
import { bash, read, sourceFile } from "./files.ts";
import { offline } from "./offline.ts";

const reading = (n) => [read(n), sourceFile(n, 20)];

async function bill(options, count, each) {
  const scene = offline(options);
  await scene.run(count, each);
  return { ...scene.seen, usd: scene.sim.bill().usd };
}

describe("a survey", () => {
  it("folds by price while it goes on, and is a good deal cheaper for it", async () => {
    const protocol = "responses";
    const folded = await bill({ protocol }, 60, reading);
    const whole = await bill({ protocol, policy: { folds: false } }, 60, reading);
    expect(folded.folds[0]).toMatchObject({ depth: "collapse", reason: "rent" });
    expect(folded.usd / whole.usd).toBeLessThan(0.7);
  });

  it("is not what the reads before one edit are", async () => {
    expect((await bill({}, 19, reading)).folds).toEqual([]);
  });
});

it("on GPT-5.6, a fold that the cache could not look back to is priced as a rewrite of everything", async () => {
  const play = async (policy) => {
    const scene = offline({
      protocol: "responses",
      model: "gpt-5.6",
      policy: { ...policy, protectedTools: ["bash"] },
    });
    scene.agent.user(sourceFile(999, 1000));
    // One large read, and then so many results that stay that the cache no longer looks back to it.
    await scene.run(60, (n) => (n === 2 ? [read(n), sourceFile(n, 300)] : [bash(`./step ${n}`), "ok"]));
    return scene.sim.bill().usd;
  };
  expect(await play({})).toBeLessThanOrEqual(await play({ folds: false }));
});

it.each([
  ["gemini-3.8-flash", 15],
  ["gemini-4-flash", 35],
])("short turns on %s are no cache misses", async (model, functions) => {
  const { misses } = await bill({ protocol: "gemini", model, policy: { folds: false } }, 14, (n) => [
    read(n),
    sourceFile(n, functions),
  ]);
  expect(misses).toEqual([]);
});

import { existsSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ManualClock } from "../../../cli/local/clock.ts";
import { startSimulator } from "../../../simulator/index.ts";
import { spawnTrimtab, trimtab, whenReady } from "../../support/command.ts";
import { scratchFolder } from "../../support/scratch.ts";
import { source } from "../../support/stage.ts";
import { requireOffline } from "../offline.ts";
import { CLIENTS } from "./clients.ts";
import { CLIENTS_BIN } from "./install.ts";
import { folderWith } from "./workspace.ts";

test("Claude Code resumes on a warm cache after a command that takes 20 minutes", async () => {
  requireOffline("test:clients");
  const { claude } = CLIENTS;
  const sim = await startSimulator();
  const child = spawnTrimtab([
    "serve",
    "--port",
    "0",
    "--state",
    scratchFolder(),
    "--upstream",
    sim.url,
    "--manual-clock",
  ]);
  onTestFinished(() => Promise.all([child.kill(), sim.stop()]));
  const gateway = await whenReady(child);
  const clock = new ManualClock(gateway.url, Date.now());
  await clock.advance(0);

  // A conversation may only lose a tenth of its bill, so it has to have done some work first.
  const names = Array.from({ length: 24 }, (_, n) => `rates${n}.ts`);
  const cwd = folderWith(Object.fromEntries(names.map((name, n) => [name, source(n).slice(0, 1500)])));
  const replies = [
    ...names.map((name) => ({ calls: [claude.read(cwd, name)] })),
    { calls: [claude.shell("touch started; until [ -e finished ]; do sleep 0.1; done")] },
    { text: "All done." },
  ];
  Object.assign(sim.options, {
    now: () => clock.now,
    reply: ({ tools }) => (tools.length > 0 ? replies.shift() : undefined),
  });
  const PATH = [CLIENTS_BIN, dirname(process.execPath), "/usr/bin", "/bin"].join(":");
  const env = { ...claude.env, ...claude.ownKey, HOME: folderWith({}), PATH };
  const running = trimtab(["wrap", "claude", "--", ...claude.start("Check the rates.")], {
    gateway,
    env,
    cwd,
  });

  await expect.poll(() => existsSync(join(cwd, "started")), { timeout: 90_000 }).toBe(true);
  const before = sim.last.usage;
  await clock.advance(20 * 60_000);
  writeFileSync(join(cwd, "finished"), "");
  expect((await running).stdout).toContain("All done.");
  expect(sim.requests.filter(({ seen }) => seen?.isRenewal).map(({ usage }) => usage.cacheWrite)).toEqual([
    0, 0, 0, 0,
  ]);
  expect(sim.last.usage.cacheRead).toBe(before.cacheRead + before.cacheWrite);

  const requests = sim.requests.length;
  await clock.advance(60 * 60_000);
  expect(sim.requests).toHaveLength(requests);
});

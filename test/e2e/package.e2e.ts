// The package as a user gets it: installed outside the checkout, and run on the machine's own Node.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { ROOT, VERSION } from "../../cli/package.ts";
import { Agent, startSimulator } from "../../simulator/index.ts";
import { whenReady } from "../support/command.ts";
import { scratchFolder } from "../support/scratch.ts";

const LOG = Array.from(
  { length: 400 },
  (_, n) => `2027-01-05T10:00:00Z INFO served request ${n} in ${n % 40} ms`,
).join("\n");

// Without what `npm run` adds, above all the checkout's pinned Node.
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(npm_(?!config_registry)|NODE$|TRIMTAB_|VITEST)/.test(name),
    ),
  ),
  PATH: process.env.PATH.split(delimiter)
    .filter((folder) => !folder.includes("node_modules"))
    .join(delimiter),
};

async function run(cwd: string, command: string, ...args: string[]) {
  const { stdout } = await promisify(execFile)(command, args, { cwd, env, maxBuffer: 1 << 26 });
  return stdout.trim();
}

/** A fresh repository of the working tree, with uncommitted changes and nothing that git ignores. */
async function freshRepository() {
  const folder = scratchFolder();
  const files = await run(ROOT, "git", "ls-files", "--cached", "--others", "--exclude-standard");
  for (const file of files.split("\n").filter((it) => existsSync(join(ROOT, it))))
    cpSync(join(ROOT, file), join(folder, file));
  await run(folder, "git", "init", "--quiet");
  await run(folder, "git", "add", "--all");
  await run(
    folder,
    "git",
    "-c",
    "user.name=Test",
    "-c",
    "user.email=test@example.com",
    "commit",
    "--no-gpg-sign",
    "-qm",
    "Test",
  );
  return folder;
}

let sim: Awaited<ReturnType<typeof startSimulator>>;
beforeAll(async () => {
  sim = await startSimulator({
    reply: ({ turn }) =>
      turn === 0 ? { calls: [{ name: "bash", input: { command: "cat app.log" } }] } : undefined,
  });
});
afterAll(() => sim.stop());

async function expectToServe(cwd: string, command: string, ...args: string[]) {
  const child = spawn(command, [...args, "--port", "0", "--state", scratchFolder(), "--upstream", sim.url], {
    cwd,
    env,
  });
  onTestFinished(() => void child.kill());
  const { url, key } = await whenReady(child);

  const headers = { "x-trimtab-key": key };
  await new Agent({ protocol: "anthropic", baseUrl: url, key: "sk-own", headers, run: () => LOG }).say(
    "Read the log.",
  );
  expect(sim.seen.latest[0].text).toContain("[trimtab: ");
  expect(sim.seen.latest[0].text.length).toBeLessThan(LOG.length / 2);
  expect((await fetch(`${url}/dashboard`)).status).toBe(200);

  child.kill("SIGTERM");
  expect(await once(child, "exit")).toEqual([0, null]);
  await expect(fetch(`${url}/healthz`)).rejects.toThrow();
}

test("in a fresh clone, npm start installs what it needs and serves", async () => {
  await expectToServe(await freshRepository(), "npm", "start", "--");
});

const SOURCES = {
  "npm pack": async (repository: string) =>
    join(repository, (await run(repository, "npm", "pack", "--silent")).split("\n").at(-1)),
  "a git URL": async (repository: string) => `git+${pathToFileURL(repository)}`,
};

describe.each(Object.entries(SOURCES))("installed from %s", (_, specifierOf) => {
  const project = scratchFolder();
  const trimtab = join(project, "node_modules/.bin/trimtab");

  beforeAll(async () => {
    writeFileSync(join(project, "package.json"), '{"type": "module"}');
    await run(
      project,
      "npm",
      "install",
      "--no-audit",
      "--no-fund",
      await specifierOf(await freshRepository()),
    );
  });

  test("trimtab serve compresses a request", async () => {
    expect(await run(project, trimtab, "--version")).toBe(VERSION);
    await expectToServe(project, trimtab, "serve");
  });

  test("trimtab deploy passes a dry run", async () => {
    expect(await run(project, trimtab, "deploy", "--dry-run", "--state", scratchFolder())).toContain(
      "dryRun: true",
    );
  });

  test("the library compresses, and has types", async () => {
    const program = `import { compress } from "trimtab";
      const { text, tokensAfter } = compress(${JSON.stringify(LOG)});
      console.log(text.includes("[trimtab: ") && tokensAfter > 0);`;
    writeFileSync(join(project, "use.js"), program);
    expect(await run(project, "node", "use.js")).toBe("true");

    // The last line is an error only if the types are really there.
    writeFileSync(join(project, "use.ts"), `${program}\n// @ts-expect-error\ntokensAfter.length;`);
    await run(
      project,
      process.execPath,
      join(ROOT, "node_modules/.bin/tsc"),
      "--noEmit",
      "--strict",
      "--module",
      "nodenext",
      "use.ts",
    );
  });

  test("the project's own scripts keep their Node", () => {
    expect(existsSync(join(project, "node_modules/.bin/node"))).toBe(false);
  });
});

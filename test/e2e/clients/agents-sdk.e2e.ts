import { spawn } from "node:child_process";
import { symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { outcomeOf, trimtab } from "../../support/command.ts";
import { longOutput } from "../../support/work.ts";
import { CLIENTS_BIN } from "./install.ts";
import { useRig } from "./rig.ts";
import { folderWith } from "./workspace.ts";

const rig = useRig();

const APP = `
import { Agent, tool } from "@openai/agents";
const parameters = { type: "object", properties: {}, required: [], additionalProperties: false };
const execute = () => ${JSON.stringify(longOutput("service"))};
const tools = [tool({ name: "status", description: "Lists the services.", parameters, execute })];
console.log((await runner.run(new Agent({ name: "Checker", model: "gpt-5.5", tools }), "Check.")).finalOutput);`;

test("the OpenAI Agents SDK works with the code that setup prints", async () => {
  const { key } = rig.tenant;
  const printed = await trimtab(["setup", "openai-agents", "--json"], {
    gateway: { url: rig.gateway.url, key },
  });
  const HOME = folderWith({ "app.mjs": JSON.parse(printed.stdout)[0].text + APP });
  symlinkSync(dirname(CLIENTS_BIN), join(HOME, "node_modules"));
  rig.sim.queue({ calls: [{ name: "status", input: {} }] }, { text: "All is well." });

  const env = { HOME, TRIMTAB_KEY: key, OPENAI_AGENTS_DISABLE_TRACING: "1" };
  expect(await outcomeOf(spawn(process.execPath, ["app.mjs"], { cwd: HOME, env }))).toMatchObject({
    code: 0,
    stdout: "All is well.\n",
  });
  expect(rig.sim.last.credential).toBe("sk-stored");
  expect(rig.sim.seen.latest[0].text).toMatch(/\[trimtab: .*ref=\w+\]/);
});

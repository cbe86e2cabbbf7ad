import { join } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { assignments, matching, wholeNumber } from "../arguments.ts";
import type { DeployOptions } from "../deploy/index.ts";
import { stateFolderOf } from "../local/state.ts";
import { print } from "../output.ts";

const name = matching(/^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$/, "up to 40 lower-case letters, digits and hyphens");
const host = matching(/^([a-z0-9-]+\.)+[a-z][a-z0-9-]+$/i, "a host name such as llm.example.com");
const region = matching(/^[a-z]+:[a-z0-9-]+$/, "a region such as aws:us-east-1");

export function addDeploy(program: Command): void {
  program
    .command("deploy")
    .description("deploy to your Cloudflare account, or upgrade what is there")
    .option(
      "--name <name>",
      "the Worker and its stores; another name is another gateway (default: trimtab)",
      name,
    )
    .option(
      "--domain <host>",
      "serve on this domain of the account instead of workers.dev (remembered)",
      host,
    )
    .option("--no-domain", "go back to workers.dev")
    .option("--region <region>", "run near this cloud region, such as aws:us-east-1 (remembered)", region)
    .option("--no-region", "go back to running near the caller")
    .option("--analytics", "go back to writing to Analytics Engine")
    .option("--no-analytics", "deploy without Analytics Engine; the ledger is not affected (remembered)")
    .option("--var <NAME=VALUE>", "set one of the Worker's variables (repeatable, remembered)", variables)
    .addOption(
      new Option("--jurisdiction <where>", "where a new database is kept").choices(["eu", "us", "fedramp"]),
    )
    .option("--first-tenant <id>", "the tenant that a new gateway starts with", name, "team")
    .option("--wait <seconds>", "how long the smoke test waits for the address", wholeNumber(0, 3_600), 180)
    .option("--dry-run", "build and check everything, and touch no account")
    .action(async (options: DeployOptions, command: Command) => {
      const { deploy } = await import("../deploy/index.ts");
      const { state, url } = command.optsWithGlobals();
      const result = await deploy({ ...options, url }, join(stateFolderOf(state), "deployments"));
      const lines = Object.entries(result).filter(([, value]) => value !== undefined);
      print(command, result, lines.map(([label, value]) => `${label}: ${value}`).join("\n"));
    });
}

function variables(text: string, earlier?: Record<string, string>): Record<string, string> {
  if (/^\w*(SECRET|TOKEN)=/.test(text)) {
    throw new InvalidArgumentError(
      "A variable is stored in the clear. Secrets are read from the environment.",
    );
  }
  return assignments(text, earlier);
}

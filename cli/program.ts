// Every command and option of `trimtab`.
import { Command } from "commander";
import { address } from "./arguments.ts";
import { addCollector } from "./commands/collector.ts";
import { addCompress } from "./commands/compress.ts";
import { addDemo } from "./commands/demo.ts";
import { addDeploy } from "./commands/deploy.ts";
import { addDoctor } from "./commands/doctor.ts";
import { addEval } from "./commands/eval.ts";
import { addKeys } from "./commands/keys.ts";
import { addLearn } from "./commands/learn.ts";
import { addMemory } from "./commands/memory.ts";
import { addPause } from "./commands/pause.ts";
import { addPeople } from "./commands/people.ts";
import { addPolicy } from "./commands/policy.ts";
import { addReplay } from "./commands/replay.ts";
import { addRetrieve } from "./commands/retrieve.ts";
import { addServe } from "./commands/serve.ts";
import { addSetup } from "./commands/setup.ts";
import { addTenants } from "./commands/tenants.ts";
import { addUpstreams } from "./commands/upstreams.ts";
import { addUsage } from "./commands/usage.ts";
import { addWrap } from "./commands/wrap.ts";
import { VERSION } from "./package.ts";

export const program = new Command("trimtab")
  .description("An LLM gateway that lowers the bill without breaking the prompt cache.")
  .version(VERSION)
  .option("--url <url>", "the gateway (default: $TRIMTAB_URL, else the local one)", address)
  .option("--key <key>", "a key or the operator token (default: $TRIMTAB_KEY or $TRIMTAB_ADMIN_TOKEN)")
  .option("--state <dir>", "the local gateway's state (default: $TRIMTAB_STATE, else .trimtab)")
  .option("--json", "print JSON")
  .configureHelp({ showGlobalOptions: true })
  .exitOverride();

// In the order of the help. Commands import heavy modules inside their actions, so that all start quickly.
const commands = [
  addDemo,
  addServe,
  addDeploy,
  addDoctor,
  addWrap,
  addSetup,
  addTenants,
  addKeys,
  addPeople,
  addUpstreams,
  addPolicy,
  addPause,
  addUsage,
  addCollector,
  addReplay,
  addEval,
  addCompress,
  addRetrieve,
  addMemory,
  addLearn,
];
for (const add of commands) add(program);

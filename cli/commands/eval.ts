import { type Command, Option } from "commander";
import { address, matching } from "../arguments.ts";
import type { EvalOptions } from "../eval/routes.ts";
import { EXIT } from "../failure.ts";
import { print } from "../output.ts";

export function addEval(program: Command): void {
  program
    .command("eval")
    .description("ask your real model twelve questions, direct and through the gateway (this costs money)")
    .requiredOption("--model <model>", "the model to ask")
    .addOption(
      new Option("--mode <mode>", "the mode to test")
        .choices(["lossless", "balanced", "aggressive"])
        .default("balanced"),
    )
    .addOption(
      new Option("--protocol <protocol>", "the wire format (default: by the model's name)").choices([
        "anthropic",
        "chat",
        "responses",
        "gemini",
      ]),
    )
    .option(
      "--upstream <name>",
      "one of the tenant's named upstreams",
      matching(/^\w[\w.-]*$/, "an upstream's name"),
    )
    .option(
      "--provider-url <url>",
      "where direct requests go, without /v1 (default: the provider's own API)",
      address,
    )
    .option("--seed <text>", "repeat an earlier run's tasks")
    .action(async (options: EvalOptions, command: Command) => {
      const { evaluate, textOf } = await import("../eval/index.ts");
      const report = await evaluate(options, command);
      print(command, report, textOf(report));
      if (!report.passed) process.exitCode = EXIT.failed;
    });
}

import { type Command, Option } from "commander";
import type { Level } from "../../src/compress/types.ts";
import { wholeNumber } from "../arguments.ts";
import { print } from "../output.ts";
import type { Assumptions } from "../replay/prompt.ts";

const MODES: Level[] = ["lossless", "balanced", "aggressive"];

interface Options extends Assumptions {
  mode?: Level;
  each?: boolean;
}

export function addReplay(program: Command): void {
  program
    .command("replay")
    .description("show, offline, what each mode would have saved on your own logs")
    .argument(
      "<path...>",
      "logs of Claude Code, Codex or Gemini CLI, saved request bodies, or folders of them",
    )
    .addOption(new Option("--mode <mode>", "only this mode").choices(MODES))
    .option("--each", "a row for each conversation too")
    .option("--model <model>", "price and cache as this model (default: the log's)")
    .addOption(
      new Option("--cache-lifetime <time>", "of Claude's cache (default: the log's, else 5m)").choices([
        "5m",
        "1h",
      ]),
    )
    .option(
      "--fixed-prompt <tokens>",
      "the system prompt and tools (default: from the log)",
      wholeNumber(0, 1_000_000),
    )
    .option("--thinking", "take Claude to have thought in every reply (default: if the log has any thinking)")
    .action(async (paths: string[], { mode, each = false, ...assumed }: Options, command: Command) => {
      const { replayLogs, textOf } = await import("../replay/index.ts");
      const report = await replayLogs(paths, mode ? [mode] : MODES, assumed);
      print(command, report, textOf(report, each));
    });
}

import { writeFile } from "node:fs/promises";
import { type Command, Option } from "commander";
import type { Level } from "../../src/compress/types.ts";
import { wholeNumber } from "../arguments.ts";
import { Failure, messageOf } from "../failure.ts";
import { note, plain, print } from "../output.ts";
import type { Assumptions } from "../replay/prompt.ts";

const MODES: Level[] = ["lossless", "balanced", "aggressive"];

interface Options extends Assumptions {
  mode?: Level;
  each?: boolean;
  html?: string;
}

export function addReplay(program: Command): void {
  program
    .command("replay")
    .description("show, offline, what your own logs cost and what each mode would have saved")
    .argument(
      "<path...>",
      "logs of Claude Code, Codex or Gemini CLI, saved request bodies, or folders of them",
    )
    .addOption(new Option("--mode <mode>", "only this mode").choices(MODES))
    .option("--each", "a row for each conversation too")
    .option("--html <file>", "also write the report as one page with charts and no prompt text")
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
    .action(async (paths: string[], { mode, each = false, html, ...assumed }: Options, command: Command) => {
      const { htmlOf, replayLogs, textOf } = await import("../replay/index.ts");
      const report = await replayLogs(paths, mode ? [mode] : MODES, assumed);
      print(command, report, textOf(report, each));
      if (html === undefined) return;
      await writeFile(html, await htmlOf(report)).catch((error) => {
        throw new Failure(`Cannot write the page to ${plain(html)}: ${messageOf(error)}`);
      });
      note(`Wrote ${plain(html)}`);
    });
}

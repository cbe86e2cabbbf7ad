import type { Command } from "commander";

export interface LearnOptions {
  gateway?: boolean;
  project?: string;
  all?: boolean;
  approve?: string[];
  reject?: string[];
  text?: string;
  apply?: boolean;
  file?: string;
  yes?: boolean;
}

const ids = (text: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...text.split(",").filter(Boolean),
];

export function addLearn(program: Command): void {
  program
    .command("learn")
    .description("find what agents keep getting wrong, and write the rules that you approve")
    .argument("[paths...]", "logs or folders of logs (default: those of Claude Code, Codex and Gemini CLI)")
    .option("--gateway", "use the gateway's traffic and the team's decisions, instead of local logs")
    .option("--project <name>", "only this project (default: all; with --apply, this folder's name)")
    .option("--all", "also show rejected rules, and those that would not pay")
    .option("--approve <ids>", "approve rules (comma-separated)", ids)
    .option("--text <wording>", "with --approve and one id: your own wording")
    .option("--reject <ids>", "reject rules (comma-separated)", ids)
    .option("--apply", "show the diff, then write the approved rules into the instruction file")
    .option(
      "--file <path>",
      "with --apply: the file (default: each of CLAUDE.md, AGENTS.md, GEMINI.md that is here)",
    )
    .option("-y, --yes", "with --apply: write without asking")
    .action(async (paths: string[], options: LearnOptions, command: Command) =>
      (await import("../learn/index.ts")).learn(paths, options, command),
    );
}

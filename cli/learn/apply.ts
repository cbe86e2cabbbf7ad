import { existsSync, readFileSync, realpathSync } from "node:fs";
import { createInterface } from "node:readline/promises";
import type { Command } from "commander";
import { checkedText } from "../../src/memory/learn/rules.ts";
import { DEFAULT_PROJECT, projectOfFolder } from "../../src/memory/project.ts";
import type { LearnOptions } from "../commands/learn.ts";
import { Failure, messageOf } from "../failure.ts";
import { note, plain, print, wantsJson } from "../output.ts";
import { type Change, type Edit, editBlock, MAX_BLOCK_BYTES } from "./block.ts";
import { replaceFile } from "./files.ts";
import type { RuleSource } from "./source.ts";

const INSTRUCTION_FILES = ["CLAUDE.md", "AGENTS.md", "GEMINI.md"];

type Plan = Edit & { file: string; original: Buffer };

/** Shows what would change in each instruction file, and writes it once the person agrees. */
export async function apply(source: RuleSource, options: LearnOptions, command: Command): Promise<void> {
  const project = options.project ?? projectOfFolder(process.cwd());
  const decided = await source.decided();
  // Rules from traffic that named no folder belong to whichever project the person applies them to.
  const rules = decided.filter(
    (rule) => rule.project === project || (!options.project && rule.project === DEFAULT_PROJECT),
  );
  if (rules.length === 0) {
    const others = [...new Set(decided.map((rule) => rule.project))].join(", ");
    const cure = others ? `Choose one of these with --project: ${others}.` : "Approve some with --approve.";
    throw new Failure(`No rule has been approved for the project "${project}". ${cure}`);
  }
  const approved = rules.filter((rule) => rule.status === "approved");
  const change = {
    add: approved.map((rule) => checkedText(rule.text)),
    remove: rules.flatMap((rule) => rule.formerTexts),
  };
  const plans = filesFor(options.file).map((file) => planFor(file, change));
  const changed = plans.filter((plan) => plan.diff.length > 0);

  // Under --json the diff still comes before the question, but not in the JSON's stream.
  const show = wantsJson(command) ? note : console.log;
  for (const { file, diff } of changed) show([`--- ${file}`, `+++ ${file}`, ...diff].map(plain).join("\n"));
  for (const { file, leftOut } of plans)
    for (const rule of leftOut)
      note(plain(`No room in ${file} (the cap is ${MAX_BLOCK_BYTES} bytes) for: ${rule}`));

  const isAgreed = changed.length === 0 || options.yes === true || (await confirm());
  if (isAgreed) {
    for (const { file, original, bytes } of changed) {
      if (!read(file).equals(original))
        throw new Failure(`${file} changed while you were reading. Run this again.`);
      replaceFile(file, bytes);
    }
    for (const { id, text } of approved)
      if (plans.some((plan) => !plan.leftOut.includes(text))) await source.markApplied(id);
  }
  const written = isAgreed ? changed.map((plan) => plan.file) : [];
  const outcome = isAgreed ? `Wrote ${written.join(", ")}.` : "Nothing was written. Add --yes to write it.";
  const files = plans.map(({ file, diff, leftOut }) => ({ file, diff, leftOut }));
  print(command, { written, files }, changed.length === 0 ? "Nothing to change." : outcome);
}

/** Teams often link one of these names to another, and that is still one file. */
function filesFor(named: string | undefined): string[] {
  if (named !== undefined) return [named];
  const present = INSTRUCTION_FILES.filter((file) => existsSync(file));
  if (present.length > 0)
    return [...Map.groupBy(present, (file) => realpathSync(file)).values()].flatMap((same) =>
      same.slice(0, 1),
    );
  throw new Failure(
    `None of ${INSTRUCTION_FILES.join(", ")} is here. Name the one to create with --file.`,
    "usage",
  );
}

function read(file: string): Buffer {
  return existsSync(file) ? readFileSync(file) : Buffer.alloc(0);
}

function planFor(file: string, change: Change): Plan {
  try {
    const original = read(file);
    return { file, original, ...editBlock(original, change) };
  } catch (error) {
    throw new Failure(`Cannot edit "${file}". ${messageOf(error)}`);
  }
}

async function confirm(): Promise<boolean> {
  if (!process.stdin.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D reject the question, and mean no.
  const answer = await terminal.question("Write this? [y/N] ").catch(() => "");
  terminal.close();
  return /^y(?:es)?$/i.test(answer.trim());
}

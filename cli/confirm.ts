import { createInterface } from "node:readline/promises";
import { Failure } from "./failure.ts";

/** Asks before something that cannot be undone. A script has nobody to ask, and must pass `--yes`. */
export async function confirm(consequence: string, yes: boolean | undefined): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) throw new Failure(`${consequence} Pass --yes to go ahead.`, "usage");
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${consequence} Go ahead? [y/N] `).catch(() => "");
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new Failure("Nothing was changed.");
}

import { readFileSync } from "node:fs";
import type { Action, Move } from "./scene.ts";

const HOME = "/home/dev/commander";

/** A coding agent's tools, over a copy in memory of real source: the argument parser that this command uses. */
export class Workspace {
  readonly #files = new Map<string, string>();

  constructor(names: string[]) {
    const root = import.meta.resolve("commander");
    for (const name of names) this.#files.set(name, readFileSync(new URL(name, root), "utf8"));
  }

  text(name: string): string {
    return this.#files.get(name) ?? "";
  }

  glob(): Action {
    const output = [...this.#files.keys()].map((name) => `${HOME}/${name}`).join("\n");
    return { name: "Glob", input: { pattern: "**/*.{js,ts,md}" }, output };
  }

  grep(pattern: string): Action {
    const hits = [...this.#files].flatMap(([name, text]) =>
      text
        .split("\n")
        .flatMap((line, at) => (line.match(pattern) ? `${HOME}/${name}:${at + 1}:${line}` : [])),
    );
    return { name: "Grep", input: { pattern }, output: hits.join("\n") || "No matches found" };
  }

  /** The whole file, or so many lines from a little before `near`. */
  read(name: string, near?: string, limit = 120): Action {
    const lines = this.text(name).split("\n");
    const from = near ? Math.max(0, lines.findIndex((line) => line.includes(near)) - 15) : 0;
    const shown = lines.slice(from, near ? from + limit : undefined);
    return {
      name: "Read",
      input: { file_path: `${HOME}/${name}`, ...(near && { offset: from + 1, limit }) },
      output: shown.map((line, at) => `${from + at + 1}\t${line}`).join("\n"),
    };
  }

  /** An edit quotes the file, so the model must be able to see what it replaces. */
  edit(name: string, old: string, replacement: string): Move {
    if (!this.text(name).includes(old)) throw new Error(`The demo edits text that ${name} lacks: ${old}`);
    this.#files.set(
      name,
      this.text(name).replace(old, () => replacement),
    );
    const input = { file_path: `${HOME}/${name}`, old_string: old, new_string: replacement };
    return {
      needs: old,
      actions: [{ name: "Edit", input, output: `The file ${input.file_path} has been updated.` }],
    };
  }

  write(name: string, content: string): Action {
    this.#files.set(name, content);
    const input = { file_path: `${HOME}/${name}`, content };
    return { name: "Write", input, output: `File created at ${input.file_path}` };
  }
}

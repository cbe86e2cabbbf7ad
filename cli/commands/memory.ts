import type { Command } from "commander";
import type { Fact } from "../../src/memory/schema.ts";
import { wholeNumber } from "../arguments.ts";
import { connect } from "../connect.ts";
import { note, plain, print, table } from "../output.ts";

const PROJECT = ["--project <name>", 'the project (default: "default")'] as const;

export function addMemory(program: Command): void {
  const memory = program.command("memory").description("save, search and review the facts that agents share");

  memory
    .command("remember")
    .description("save a fact")
    .argument("<text...>")
    .option(...PROJECT)
    .option("--supersedes <id>", "the fact that this one replaces")
    .option("--expires-in-days <n>", "for a fact that will stop being true", wholeNumber(1, 3650))
    .action(async (words: string[], options: object, command: Command) => {
      const body = { text: words.join(" "), client: "trimtab-cli", ...options };
      const saved = await connect(command).call("POST /api/memory/facts", { body });
      print(command, saved, `${saved.merged ? "Already known as" : "Saved as"} ${saved.fact.id}.`);
    });

  memory
    .command("recall")
    .description("show what an agent would be given for a query")
    .argument("<query...>")
    .option(...PROJECT)
    .option("--max-tokens <n>", "the most that the answer may cost (default: 800)", wholeNumber(100, 8000))
    .action(async (words: string[], options: object, command: Command) => {
      const body = { query: words.join(" "), ...options };
      const recalled = await connect(command).call("POST /api/memory/recall", { body });
      print(command, recalled, recalled.text.split("\n").map(plain).join("\n"));
    });

  memory
    .command("forget")
    .description("delete a fact, for everyone")
    .argument("<id>")
    .action(async (id: string, _options: object, command: Command) => {
      await connect(command).send("DELETE /api/memory/facts/{id}", { id });
      print(command, { id }, `Forgot ${id}.`);
    });

  memory
    .command("list")
    .description("list a project's facts, newest first")
    .option(...PROJECT)
    .option("--limit <n>", "how many (default: 100)", wholeNumber(1, 1000))
    .option("--cursor <cursor>", "go on from an earlier list")
    .action(async (query: Record<string, string>, command: Command) => {
      const page = await connect(command).call("GET /api/memory/facts", query);
      const rows = [["ID", "SAVED", "BY", "CLIENT", "STATE", "FACT"], ...page.items.map(rowOf)];
      print(
        command,
        page,
        page.items.length > 0
          ? table(rows)
          : 'No facts. "trimtab memory projects" shows where there are some.',
      );
      if (page.nextCursor) note(`More follow: add --cursor ${page.nextCursor}`);
    });

  memory
    .command("projects")
    .description("list the projects that hold facts")
    .action(async (_options: object, command: Command) => {
      const page = await connect(command).call("GET /api/memory/projects", { limit: 1000 });
      print(
        command,
        page,
        table([["PROJECT", "FACTS"], ...page.items.map(({ name, facts }) => [name, facts])]),
      );
    });
}

function rowOf({ id, savedAt, savedBy, client, supersededBy, expiresAt, text }: Fact): string[] {
  const lifetime = expiresAt ? `until ${expiresAt.slice(0, 10)}` : "current";
  return [
    id,
    savedAt.slice(0, 10),
    savedBy,
    client,
    supersededBy ? `replaced by ${supersededBy}` : lifetime,
    text,
  ];
}

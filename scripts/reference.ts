// Makes the tables of docs/reference.md from the schemas, the Worker's variables and the commands.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import * as z from "zod";
import { ROOT } from "../cli/package.ts";
import { program } from "../cli/program.ts";
import { limitsSchema } from "../src/limits/schema.ts";
import { DEFAULT_POLICY, policySchema } from "../src/planner/policy.ts";
import { DEFAULT_SETTINGS, settingsSchema } from "../src/tenancy/settings.ts";

export const REFERENCE = join(ROOT, "docs/reference.md");

/** A bound this large only keeps arithmetic safe, and is no use to a reader. */
const NO_REAL_BOUND = 1e9;

const code = (text: unknown): string => `\`${text}\``;
const sentence = (text: string): string => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;

function table(headings: string[], rows: string[][]): string {
  const line = (cells: string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [line(headings), `|${"---|".repeat(headings.length)}`, ...rows.map(line)].join("\n");
}

/** The values that a field takes, where its description and default do not show them. */
function valuesOf(field: z.core.JSONSchema._JSONSchema | undefined): string {
  if (typeof field !== "object") return "";
  const { anyOf, items, minimum, maximum = Infinity } = field;
  if (anyOf) return valuesOf(anyOf[0]);
  if (items && !Array.isArray(items)) return valuesOf(items).replace(/^One of/, "Any of");
  if (field.enum) return `One of ${field.enum.map(code).join(", ")}.`;
  if (field.const !== undefined) return `It can be ${code(field.const)}.`;
  if (minimum === undefined) return "";
  if (maximum < NO_REAL_BOUND) return `From ${minimum} to ${maximum}.`;
  return minimum > 1 ? `At least ${minimum}.` : "";
}

function meaningOf(name: string, field: z.ZodType): string {
  if (!field.description) throw new Error(`The field ${name} needs a description in its schema.`);
  const text = field.description.replaceAll("*", "\\*");
  return `${text} ${valuesOf(z.toJSONSchema(field, { io: "input" }))}`.trim();
}

function defaultOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(code).join(", ") || "Empty";
  return code(typeof value === "string" ? value : JSON.stringify(value));
}

function fields({ shape }: z.ZodObject, defaults?: Record<string, unknown>): string {
  const rows = Object.entries<z.ZodType>(shape).map(([name, field]) => [
    code(name),
    ...(defaults ? [defaultOf(defaults[name])] : []),
    meaningOf(name, field),
  ]);
  return table(defaults ? ["Field", "Default", "Meaning"] : ["Field", "Meaning"], rows);
}

/** `Env` is a type, so its comments are all that describes it. */
function variables(): string {
  const source = readFileSync(join(ROOT, "src/env.ts"), "utf8");
  const found = [...source.matchAll(/(?:\/\*\* (.*) \*\/\s+)?\b(TRIMTAB_\w+)\??:/g)];
  const rows = found.map(([, comment, name]) => {
    if (!comment) throw new Error(`${name} needs a comment of one line in src/env.ts.`);
    return [code(name), comment];
  });
  return table(["Variable", "Meaning"], rows);
}

function commands(): string {
  const usageOf = (command: Command): string =>
    `${command.name()} ${command.commands.map((each) => each.name()).join("|")}`.trim();
  const rows = program.commands.map((command) => [code(usageOf(command)), sentence(command.description())]);
  return table(["Command", "What it does"], rows);
}

function options(name: string): string {
  const command = program.commands.find((each) => each.name() === name);
  const rows = (command?.options ?? []).map(({ flags, description, argChoices, defaultValue }) => [
    code(flags),
    [
      sentence(description),
      argChoices && `One of ${argChoices.map(code).join(", ")}.`,
      defaultValue !== undefined && `The default is ${code(defaultValue)}.`,
    ]
      .filter(Boolean)
      .join(" "),
  ]);
  return table([`Option of ${code(name)}`, "Meaning"], rows);
}

/** The page, with what stands between each `<!-- table: NAME -->` and `<!-- end -->` made afresh. */
export function withFreshTables(page: string): string {
  const tables = {
    policy: fields(policySchema, DEFAULT_POLICY),
    settings: fields(settingsSchema, DEFAULT_SETTINGS),
    limits: fields(limitsSchema),
    variables: variables(),
    deploy: options("deploy"),
    commands: commands(),
  };
  return Object.entries(tables).reduce((text, [name, fresh]) => {
    const place = new RegExp(`(?<=<!-- table: ${name} -->).*?(?=<!-- end -->)`, "s");
    if (!place.test(text)) throw new Error(`The reference has no place for the table "${name}".`);
    return text.replace(place, () => `\n\n${fresh}\n\n`);
  }, page);
}

if (process.argv.includes("--write"))
  writeFileSync(REFERENCE, withFreshTables(readFileSync(REFERENCE, "utf8")));

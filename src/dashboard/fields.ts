import * as z from "zod";
import { Refusal } from "../refusal.ts";
import { formatTags, parseTags, type Tags } from "../tenancy/tags.ts";
import { words } from "./format.ts";

/** One control of a form. Most are derived from the API's own schemas, so a new setting shows up by itself. */
export interface Field {
  name: string;
  label: string;
  kind:
    | "text"
    | "email"
    | "secret"
    | "prose"
    | "number"
    | "date"
    | "switch"
    | "choice"
    | "choices"
    | "lines"
    | "tags"
    | "json";
  help?: string;
  options?: readonly string[];
  /** Whether leaving it empty means null. */
  nullable?: boolean;
  required?: boolean;
  /** Shown, but not this visitor's to change. */
  locked?: boolean;
  placeholder?: string;
  /** Starts a group of fields. */
  heading?: string;
}

export const NAME: Field = { name: "name", label: "Name", kind: "text", required: true };

export type Values = Record<string, unknown>;

const LABELS: Record<string, string> = {
  budgetUsd: "Monthly budget ($)",
  dailyBudgetUsd: "Daily budget ($)",
  folds: "Fold old history",
  allowModeHeader: "Allow the mode header",
  stabilise: "Repair clients' caching",
  keepWarm: "Keep caches warm",
  keepWarmMinutes: "Renew a pause for at most (minutes)",
  keepWarmDailyUsd: "Daily cap on renewals ($)",
  longCache: "One-hour cache",
  deferTools: "Load tools on demand",
  retries: "Retries of a failed request",
  failoverAfterSeconds: "Fail over after (seconds)",
  brevity: "Ask for brief answers",
  compactAt: "Compact at this share of the window",
  learn: "Learn rules",
  collapseMinRun: "Shortest run to collapse",
  compactKeepTurns: "Turns that a compaction keeps",
  compressors: "Paused compressors",
  originalsRetentionDays: "Keep originals for (days)",
  journalRetentionDays: "Keep idle journals for (days)",
  auditRetentionDays: "Keep the audit log for (days)",
  storageQuotaBytes: "Storage quota (bytes)",
  selfServiceKeys: "Self-service keys",
  selfServiceKeyLapseDays: "Self-service keys lapse after (days)",
  baseUrl: "Address",
  url: "Address",
  accountHeaders: "Account headers",
  email: "E-mail",
  expiresAt: "Last day",
  expiresInDays: "Expires in (days)",
  supersedes: "Replaces",
  credential: "Provider key",
  token: "The key",
};

const HEADINGS: Record<string, string> = {
  disabledCompressors: "Tools and their output",
  folds: "Folds",
  stabilise: "Caching and pauses",
  retries: "Replies",
  keepWarmDailyUsd: "Costs",
  memory: "Features",
};

export const labelOf = (name: string): string =>
  (Object.hasOwn(LABELS, name) ? LABELS[name] : undefined) ?? words(name);

/** Advice that names settings as the API does, with their labels on the forms instead. */
export function withLabels(advice: string): string {
  return advice.replace(/\b[a-z]+[A-Z]\w*/g, (name) =>
    Object.hasOwn(LABELS, name) ? `“${LABELS[name]}”` : name,
  );
}

/** The API's "holdoutShare: must be…" as a sentence about the field's label. */
export function inFormWords(message: string): string {
  const sentences = message
    .replace(" See /api/openapi.json.", "")
    .split("; ")
    .map((fault) =>
      fault.replace(
        /^(\w+)((?:\.[^:]+)?): (?=must|has|is)/,
        (_, name: string, part: string) => `${labelOf(name)}${part && ` (${part.slice(1)})`} `,
      ),
    );
  return sentences.join("; ").replace(/\bbaseUrl\b|^url\b/g, "Address");
}

function fractionHelp(schema: z.ZodType): string {
  const isFraction = schema instanceof z.ZodNumber && (schema.maxValue ?? Infinity) <= 1;
  return isFraction ? ` A fraction from ${schema.minValue} to ${schema.maxValue}: 0.2 is 20%.` : "";
}

export function fieldsOf({ shape }: z.ZodObject): Field[] {
  return Object.entries(shape).map(([name, schema]: [string, z.ZodType]) => {
    const nullable = schema instanceof z.ZodNullable;
    const control = controlOf(nullable ? schema.unwrap() : schema);
    // In a form, null is an empty control.
    const help = (schema.description ?? "").replace(/\bnull\b/g, "blank").replace(/\bNull\b/g, "Blank");
    const label = labelOf(name);
    const isEcho = help === `${label}.`;
    return {
      name,
      label,
      heading: HEADINGS[name],
      help: isEcho ? undefined : help + fractionHelp(schema),
      nullable,
      ...control,
    };
  });
}

function controlOf(schema: z.core.$ZodType): Pick<Field, "kind" | "options"> {
  if (schema instanceof z.ZodBoolean) return { kind: "switch" };
  if (schema instanceof z.ZodNumber) return { kind: "number" };
  if (schema instanceof z.ZodString) return { kind: "text" };
  if (schema instanceof z.ZodEnum) return { kind: "choice", options: schema.options.map(String) };
  if (schema instanceof z.ZodLiteral) return { kind: "choice", options: [...schema.values].map(String) };
  if (!(schema instanceof z.ZodArray)) return { kind: "json" };
  const { options } = controlOf(schema.element);
  return options ? { kind: "choices", options } : { kind: "lines" };
}

/** A value as its control holds it. */
export function textOf({ kind, options = [] }: Field, value: unknown): string {
  if (value === undefined || value === null || value === false) return "";
  if (kind === "json") return JSON.stringify(value, null, 2);
  if (kind === "tags") return formatTags(value as Tags);
  if (kind === "date") return String(value).slice(0, 10);
  if (!Array.isArray(value)) return String(value);
  return (kind === "choices" ? options.filter((option) => value.includes(option)) : value).join("\n");
}

export function postedText(form: URLSearchParams, name: string): string {
  return form.getAll(name).join("\n").replaceAll("\r\n", "\n").trim();
}

export function isChanged(form: URLSearchParams, { name }: Field): boolean {
  return postedText(form, name) !== postedText(form, `was.${name}`);
}

/**
 * What the visitor changed, for the API to validate. Sending only that leaves inherited values inherited,
 * and does not undo what a colleague changed while the page was open.
 */
export function changesIn(form: URLSearchParams, fields: Field[]): Values {
  const changed = fields.filter((field) => isChanged(form, field));
  return Object.fromEntries(changed.map((field) => [field.name, parse(field, postedText(form, field.name))]));
}

/** What the visitor filled in, for something new. */
export function valuesIn(form: URLSearchParams, fields: Field[]): Values {
  const filled = fields.filter(({ name, kind }) => kind === "switch" || postedText(form, name) !== "");
  return Object.fromEntries(filled.map((field) => [field.name, parse(field, postedText(form, field.name))]));
}

function parse({ kind, nullable, label }: Field, text: string): unknown {
  if (kind === "switch") return text !== "";
  if (text === "" && nullable) return null;
  if (kind === "lines" || kind === "choices")
    // The command takes lists with commas, so people type them here too. One inside {…} belongs to its glob.
    return text
      .split(/\n|,(?![^{\n]*\})/)
      .map((line) => line.trim())
      .filter(Boolean);
  if (kind === "tags") return parseTags(text, label);
  if (kind === "date") return `${text}T23:59:59Z`;
  // NaN would reach the API as null, which would remove a limit instead of being refused.
  if (kind === "number") return text !== "" && Number.isFinite(Number(text)) ? Number(text) : text;
  if (kind !== "json") return text;
  try {
    return JSON.parse(text || "{}");
  } catch {
    throw new Refusal(400, "invalid_json", `${label} is not valid JSON.`);
  }
}

/** Settings as a line of text, under the labels that their forms have. */
export function settingsIn(values: object): string {
  const given = Object.entries(values).map(
    ([name, value]) => `${labelOf(name)}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  return given.join(" · ");
}

import * as z from "zod";
import type { Listed, Slice } from "./filter.ts";

export const EXPORT_TYPES = { csv: "text/csv", jsonl: "application/x-ndjson" };
const ROWS_PER_QUERY = 2000;

/** Streams a whole list, a page at a time. A failure half-way breaks the stream rather than ending it. */
export async function exportStream(
  format: keyof typeof EXPORT_TYPES,
  schema: z.ZodObject,
  list: (slice: Slice) => Promise<Listed<object>[]>,
): Promise<ReadableStream<Uint8Array>> {
  const columns = columnsOf(schema);
  const lineOf = (item: object): string =>
    format === "csv" ? csvLine(columns.map((path) => valueAt(item, path))) : `${JSON.stringify(item)}\n`;
  const encoder = new TextEncoder();
  // Read before the status is sent, so that the likeliest failure still gets a proper error.
  let page = await list({ limit: ROWS_PER_QUERY });
  return new ReadableStream({
    start(controller) {
      if (format === "csv")
        controller.enqueue(encoder.encode(csvLine(columns.map((path) => path.join(".")))));
    },
    async pull(controller) {
      controller.enqueue(encoder.encode(page.map(({ item }) => lineOf(item)).join("")));
      if (page.length < ROWS_PER_QUERY) controller.close();
      else page = await list({ limit: ROWS_PER_QUERY, cursor: page.at(-1)?.cursor });
    },
  });
}

/** The path to each plain value or list, so that every row has the same columns. */
function columnsOf(schema: z.core.$ZodType): string[][] {
  if (schema instanceof z.ZodNullable) return columnsOf(schema.unwrap());
  if (!(schema instanceof z.ZodObject)) return [[]];
  return Object.entries(schema.shape).flatMap(([name, field]) =>
    columnsOf(field).map((path) => [name, ...path]),
  );
}

function valueAt(item: object, path: string[]): unknown {
  return path.reduce<unknown>((value, name) => (value as Record<string, unknown> | null)?.[name], item);
}

function csvLine(values: unknown[]): string {
  return `${values.map(csvField).join(",")}\r\n`;
}

function csvField(value: unknown): string {
  if (value === null || value === undefined) return "";
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  const text = typeof value === "string" ? value : JSON.stringify(value);
  // A spreadsheet runs a cell that starts like a formula, even a quoted one. An apostrophe marks it as text.
  const safe = /^(?:\s*[=+\-@＝＋－＠]|[\t\r\n])/.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

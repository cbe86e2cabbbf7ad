// Log formats are unofficial and drift, so each field is read leniently: the wrong type counts as absent.
import type { Fields } from "./types.ts";

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function fieldsOf(value: unknown): Fields {
  return isFields(value) ? value : {};
}

export function stringOf(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

/** The objects in a list. A bare string stands for one text part, as it does in every wire format. */
export function partsOf(value: unknown): Fields[] {
  return [value].flat().flatMap((part) => {
    if (typeof part === "string") return [{ type: "text", text: part }];
    return isFields(part) ? [part] : [];
  });
}

export function textOf(value: unknown): string {
  return partsOf(value)
    .flatMap(({ text }) => stringOf(text) || [])
    .join("\n");
}

/** A time outside these years is damage, and would stretch the period that a report covers. */
const [EARLIEST, LATEST] = [Date.UTC(2020), Date.UTC(2100)];

export function timeOf(value: unknown): number | undefined {
  const time = typeof value === "number" ? value : Date.parse(stringOf(value) ?? "");
  return time >= EARLIEST && time < LATEST ? time : undefined;
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

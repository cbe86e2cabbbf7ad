// Log formats are unofficial and drift, so each field is read leniently: the wrong type counts as absent.
import type { Fields, TextBlock } from "./types.ts";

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

export function textBlocksOf(value: unknown): TextBlock[] {
  return partsOf(value).flatMap(({ text, thought }) =>
    typeof text === "string" && text && !thought ? [{ type: "text" as const, text }] : [],
  );
}

export function textOf(value: unknown): string {
  return textBlocksOf(value)
    .map((block) => block.text)
    .join("\n");
}

/** The sum of those values that are counts. */
export function totalOf(...values: unknown[]): number {
  return values.reduce<number>((sum, value) => sum + (typeof value === "number" && value > 0 ? value : 0), 0);
}

export function timeOf(value: unknown): number | undefined {
  const time = typeof value === "number" ? value : Date.parse(stringOf(value) ?? "");
  return Number.isFinite(time) ? time : undefined;
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

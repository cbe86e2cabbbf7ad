import type { z } from "zod";
import { Refusal } from "../../refusal.ts";
import { plainFault } from "./wording.ts";

const DEEPEST_NESTING = 100;

export async function readText(request: Request, maxBytes: number): Promise<string> {
  const tooLarge = new Refusal(413, "body_too_large", `This route takes at most ${maxBytes / 1024} KB.`);
  if (Number(request.headers.get("content-length")) > maxBytes) throw tooLarge;
  // The decoder also drops the byte-order mark that Windows editors put in a saved body.
  const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false });
  const decode = (chunk?: Uint8Array): string => {
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch {
      throw new Refusal(
        400,
        "invalid_encoding",
        "The body is not UTF-8. Save it as UTF-8, and send it again.",
      );
    }
  };
  let text = "";
  let bytes = 0;
  for await (const chunk of request.body ?? []) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw tooLarge;
    text += decode(chunk);
  }
  return text + decode();
}

function nestsDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((child) => nestsDeeperThan(levels - 1, child));
}

/** Reads JSON whatever the content type says, because `curl -d` calls it a form. No body is `{}`. */
export async function readJson(request: Request, maxBytes = 256 * 1024): Promise<unknown> {
  const text = await readText(request, maxBytes);
  let value: unknown;
  try {
    value = JSON.parse(text.trim() || "{}");
  } catch {
    // The parser's message quotes the body, which may hold a credential.
    throw new Refusal(400, "invalid_json", "The body is not valid JSON in UTF-8.");
  }
  if (!nestsDeeperThan(DEEPEST_NESTING, value)) return value;
  throw new Refusal(400, "invalid_json", `The body nests more than ${DEEPEST_NESTING} levels deep.`);
}

/** A misspelt filter must not pass for no filter. Any route takes `tenantId`, which chooses the caller's tenant. */
export function refuseUnknown(query: object, schema: z.ZodObject | undefined): void {
  const known = new Set([...Object.keys(schema?.shape ?? {}), "tenantId"]);
  const unknown = Object.keys(query).find((name) => !known.has(name));
  if (unknown === undefined) return;
  const message = `query: There is no ${unknown.slice(0, 100)}. This route takes ${[...known].join(", ")}.`;
  throw new Refusal(400, "invalid_request", message);
}

export function validate(schema: z.ZodType, value: unknown, part: "body" | "query"): unknown {
  const result = schema.safeParse(value, { error: plainFault });
  if (result.success) return result.data;
  const faults = result.error.issues
    .slice(0, 5)
    .map(({ path, message }) => `${path.join(".") || part}: ${message}`.slice(0, 300));
  throw new Refusal(400, "invalid_request", `${faults.join("; ")}. See /api/openapi.json.`);
}

// Errors, the provider's and our own, as the client receives them.
import { Buffer } from "node:buffer";
import { parseObject } from "../json/exact.ts";
import type { Problem, Protocol } from "../protocols/protocol.ts";
import { headersForClient } from "./headers.ts";

const MAX_ERROR_BYTES = 1024 * 1024;

export const OVERFLOW =
  /(?:prompt|input) is too long|context[_ ]length[_ ]exceeded|maximum context length|exceeds? (?:the )?(?:available )?context (?:window|size|limit)|input token count.{0,40}exceeds/i;

const KINDS = [
  ["signature", [400], /signature.{0,40}thinking|thinking.{0,80}(?:signature|bound to|cannot be modified)/is],
  ["overflow", [400, 413], OVERFLOW],
  ["location", [400, 403], /unsupported_country|Request not allowed|location is not supported/i],
] as const;

/** A provider's error response, read whole. */
export interface Failure {
  status: number;
  headers: Headers;
  bytes: Uint8Array;
  text: string;
  kind: (typeof KINDS)[number][0] | undefined;
}

export async function readFailure({ status, headers, body }: Response): Promise<Failure> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of body ?? []) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_ERROR_BYTES) break;
    }
  } catch {
    // The status is what matters, and it has arrived.
  }
  const bytes = Buffer.concat(chunks);
  const text = bytes.toString();
  const kind = KINDS.find(
    ([, statuses, wording]) => statuses.some((each) => each === status) && wording.test(text),
  )?.[0];
  return { status, headers, bytes, text, kind };
}

const isPage = ({ headers, text }: Failure): boolean =>
  /^\s*</.test(text) &&
  (/html/i.test(headers.get("content-type") ?? "") || /^\s*<(?:!doctype )?html/i.test(text));

/** The provider's own words where they can be found, for a client whose response has already begun. */
export function problemOf(failure: Failure): Problem {
  const { status, text } = failure;
  if (isPage(failure)) {
    const title = /<(?:title|h1)[^<>]{0,200}>([^<]{1,200})/i.exec(text)?.[1]?.trim();
    const page = `an HTML page${title ? ` ("${title}")` : ""}`;
    const message = `The upstream answered ${status} with ${page}, so a proxy or firewall in front of it refused or failed.`;
    return { status, code: "upstream_error", message };
  }
  const body = parseObject<{ message?: string; error?: { message?: string; code?: unknown } }>(text);
  const message =
    body?.error?.message ?? body?.message ?? `The upstream answered ${status}. ${text.slice(0, 500)}`;
  return {
    status,
    code: typeof body?.error?.code === "string" ? body.error.code : "upstream_error",
    message,
  };
}

export function problemResponse(protocol: Protocol, problem: Problem, headers = new Headers()): Response {
  headers.set("content-type", "application/json");
  return new Response(JSON.stringify(protocol.errorBody(problem)), { status: problem.status, headers });
}

/** Clients recover by matching the provider's wording, so only an HTML page is ever reworded. */
export function failureResponse(protocol: Protocol, failure: Failure): Response {
  const headers = headersForClient(failure.headers);
  if (isPage(failure)) return problemResponse(protocol, problemOf(failure), headers);
  return new Response(failure.bytes.length ? failure.bytes : null, { status: failure.status, headers });
}

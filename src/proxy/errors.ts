// Errors, the provider's and our own, as the client receives them.

import { parseObject } from "../json/exact.ts";
import { causeOf, log } from "../log.ts";
import type { Problem, Protocol } from "../protocols/protocol.ts";
import { Refusal } from "../refusal.ts";
import type { Failure } from "../upstreams/failure.ts";
import { headersForClient } from "./headers.ts";

const LONGEST_RETRY_SECONDS = 60;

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

function problemResponse(protocol: Protocol, problem: Problem, headers = new Headers()): Response {
  headers.set("content-type", "application/json");
  return new Response(JSON.stringify(protocol.errorBody(problem)), { status: problem.status, headers });
}

/** Clients recover by matching the provider's wording, so only an HTML page is ever reworded. */
export function failureResponse(protocol: Protocol, failure: Failure): Response {
  const headers = headersForClient(failure.headers);
  if (isPage(failure)) return problemResponse(protocol, problemOf(failure), headers);
  return new Response(failure.bytes.length ? failure.bytes : null, { status: failure.status, headers });
}

/** Answers with whatever a stage threw. */
export function refusalResponse(protocol: Protocol, error: unknown, requestId: string): Response {
  if (error instanceof Refusal) {
    const { retryAfterSeconds: wait } = error;
    const headers = new Headers(wait === undefined ? {} : { "retry-after": String(wait) });
    // SDKs would sleep until a budget's next month instead of showing the error.
    if (wait !== undefined && wait > LONGEST_RETRY_SECONDS) headers.set("x-should-retry", "false");
    return problemResponse(protocol, error, headers);
  }
  log("error", "request_failed", { requestId, cause: causeOf(error) });
  const message = `The gateway failed on request ${requestId}. Try again; its logs name the cause.`;
  return problemResponse(protocol, { status: 500, code: "gateway_error", message });
}

// Errors, the provider's and our own, as the client receives them.

import { waitsOutRateLimits } from "../agents/waiting.ts";
import { parseObject } from "../json/exact.ts";
import { causeOf, log } from "../log.ts";
import type { Problem, Protocol } from "../protocols/protocol.ts";
import { Refusal } from "../refusal.ts";
import type { Failure } from "../upstreams/failure.ts";
import { headersForClient } from "./headers.ts";

const LONGEST_RETRY_SECONDS = 60;

/** Cloudflare's status when an origin has sent nothing for about two minutes. */
const ORIGIN_TIMEOUT = 524;
const STREAM_INSTEAD: Problem = {
  status: ORIGIN_TIMEOUT,
  code: "upstream_timeout",
  message:
    "The upstream sent nothing for about two minutes, so Cloudflare closed the connection. " +
    "The provider may still bill the call. Ask for a streamed reply, which has no such limit.",
};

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
  // Some providers' error formats have no place for a code.
  headers.set("x-trimtab-error", problem.code);
  return new Response(JSON.stringify(protocol.errorBody(problem)), { status: problem.status, headers });
}

/** Clients recover by matching the provider's wording, so only what a proxy has said is ever reworded. */
export function failureResponse(protocol: Protocol, failure: Failure, streamed: boolean): Response {
  // An SDK would send it twice more, and each try would be as slow and be billed too.
  if (failure.status === ORIGIN_TIMEOUT && !streamed)
    return problemResponse(protocol, STREAM_INSTEAD, new Headers({ "x-should-retry": "false" }));
  const headers = headersForClient(failure.headers);
  if (isPage(failure)) return problemResponse(protocol, problemOf(failure), headers);
  return new Response(failure.bytes.length ? failure.bytes : null, { status: failure.status, headers });
}

/** A refusal that will stand for long, as a spent budget does, comes in the form that makes its client stop. */
function responseTo(protocol: Protocol, refusal: Refusal, sent: Headers): Response {
  const { code, message, retryAfterSeconds: wait } = refusal;
  if (wait === undefined) return problemResponse(protocol, refusal);
  const headers = new Headers({ "retry-after": String(wait) });
  if (wait <= LONGEST_RETRY_SECONDS) return problemResponse(protocol, refusal, headers);
  if (waitsOutRateLimits(sent)) return problemResponse(protocol, { status: 400, code, message });
  // The providers' SDKs and Claude Code obey this header.
  headers.set("x-should-retry", "false");
  return problemResponse(protocol, refusal, headers);
}

/** Answers a request, which came with the headers `sent`, with whatever a stage threw. */
export function refusalResponse(
  protocol: Protocol,
  error: unknown,
  requestId: string,
  sent: Headers,
): Response {
  if (error instanceof Refusal) return responseTo(protocol, error, sent);
  log("error", "request_failed", { requestId, cause: causeOf(error) });
  const message = `The gateway failed on request ${requestId}. Try again; its logs name the cause.`;
  return problemResponse(protocol, { status: 500, code: "gateway_error", message });
}

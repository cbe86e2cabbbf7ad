import { causeOf, log } from "../log.ts";
import { Refusal } from "../refusal.ts";
import { authorise } from "./authorise.ts";
import { bodyFrom, joined, type Stretches } from "./body.ts";
import type { Upstream } from "./schema.ts";

export interface Outgoing {
  method: string;
  /** With its query. */
  path: string;
  /** Already free of everything that is the gateway's own. */
  headers: Headers;
  body?: Stretches | Uint8Array | string | ReadableStream | null;
  signal?: AbortSignal;
}

/** Where a request goes, and on whose account. */
export interface Destination {
  upstream: Upstream;
  /** Otherwise the caller's own credential is among the headers. */
  usesStoredCredential: boolean;
}

export async function send(
  { upstream, usesStoredCredential }: Destination,
  outgoing: Outgoing,
): Promise<Response> {
  const { method, path, body: given, signal } = outgoing;
  // AWS's signature is over the whole body.
  const isSigned = usesStoredCredential && upstream.credential?.type === "aws";
  const body = Array.isArray(given) ? (isSigned ? joined(given) : bodyFrom(given)) : given;
  const headers = new Headers(outgoing.headers);

  // Compatible servers are usually given with their /v1, which clients send too.
  const base = path.startsWith("/v1/") ? upstream.baseUrl.replace(/\/v1$/, "") : upstream.baseUrl;
  const url = new URL(`${base}${path}`);
  if (usesStoredCredential) await authorise(upstream, { method, url, headers, body });
  let response: Response;
  try {
    response = await fetch(url.href, { method, headers, body: body as BodyInit, signal, redirect: "manual" });
  } catch (error) {
    if (!signal?.aborted)
      log("warn", "upstream_unreachable", { upstream: upstream.name, cause: causeOf(error) });
    const message = `The upstream "${upstream.name}" could not be reached. Try again, or check its address.`;
    throw new Refusal(502, "upstream_unreachable", message);
  }
  if (response.status < 300 || response.status >= 400 || response.status === 304) return response;
  // Following it, here or in the client, would hand credentials to an address that nobody configured.
  await response.body?.cancel();
  const message = `The upstream "${upstream.name}" answered with a redirect, which is not followed. Store its final address.`;
  throw new Refusal(502, "upstream_redirect", message);
}

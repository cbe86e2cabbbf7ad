import type { Env } from "../env.ts";
import { type Route, routeOf } from "../protocols/routes.ts";
import { Refusal } from "../refusal.ts";
import { authenticate } from "../tenancy/authenticate.ts";
import { requireConfigured } from "../tenancy/configured.ts";
import type { Principal } from "../tenancy/principal.ts";
import { upstreamFor } from "../upstreams/config.ts";
import { upstreamAtRoot } from "../upstreams/defaults.ts";
import { fallbacksOf } from "../upstreams/fallbacks.ts";
import { ACCOUNT_HEADERS, type Upstream } from "../upstreams/schema.ts";
import type { Destination } from "../upstreams/send.ts";
import { type Declared, declaredIn } from "./attribution.ts";
import type { RequestContext } from "./context.ts";
import { headersForUpstream } from "./headers.ts";

const CREDENTIAL_HEADERS = ["x-api-key", "authorization", "x-goog-api-key", "api-key"];

/** These belong to the caller's credential, and would spoil or redirect a stored one. */
const CALLERS_HEADERS = [
  ...CREDENTIAL_HEADERS,
  ...ACCOUNT_HEADERS,
  "x-amz-date",
  "x-amz-security-token",
  "x-amz-content-sha256",
];

export interface Target {
  route: Route;
  /** The tenant's named upstream, from `/u/NAME/`. */
  upstreamName: string | undefined;
  /** The provider's own path. */
  pathname: string;
  query: string;
}

/** A request that may go on, with the gateway's own key taken out of it. */
export interface Admitted extends RequestContext {
  readonly route: Route;
  readonly principal: Principal;
  readonly declared: Declared;
  /** Where it may be sent, which is the upstream that it names and then that one's fallbacks. */
  readonly destinations: readonly [Destination, ...Destination[]];
  readonly pathname: string;
  /** With its query. */
  readonly path: string;
  /** As they go upstream. */
  readonly headers: Headers;
}

export function targetOf({ url, method, headers }: Request): Target {
  const { pathname: whole, search, searchParams } = new URL(url);
  const [, upstreamName, pathname = whole] = /^\/u\/([^/]+)(\/.*)$/.exec(whole) ?? [];
  return {
    route: routeOf(method, pathname, headers, searchParams),
    upstreamName,
    pathname,
    query: search.slice(1),
  };
}

/** AWS's SDKs can carry a Trimtab key as their access key id. The secret beside it plays no part. */
const SIGV4 = /^AWS4-\S+ Credential=([^/]+)/;

function tokenIn(value: string | null): string {
  return SIGV4.exec(value ?? "")?.[1] ?? (value ?? "").replace(/^Bearer\s+/i, "").trim();
}

const isOurKey = (token: string): boolean => token.startsWith("tt_");

function requireCredential(env: Env, route: Route, upstream: Upstream): void {
  if (route.kind === "other") {
    throw new Refusal(
      403,
      "route_needs_own_credential",
      "A stored provider credential is only used for inference, token counts and model lists. " +
        "For this path, send your own provider key, with the Trimtab key in x-trimtab-key.",
    );
  }
  // Self-hosted servers often take no credential at all.
  const isOwnServer =
    upstream.kind === "compatible" || env.TRIMTAB_DEFAULT_UPSTREAM?.startsWith(upstream.baseUrl);
  if (upstream.credential || isOwnServer) return;
  throw new Refusal(
    401,
    "no_credential",
    `No provider credential is stored for the upstream "${upstream.name}". An admin can store one with ` +
      "`trimtab upstreams set`, or send your own provider key, with the Trimtab key in x-trimtab-key.",
  );
}

export async function admit(request: Request, target: Target, context: RequestContext): Promise<Admitted> {
  if (request.headers.get("upgrade")?.toLowerCase() === "websocket") {
    const message = "This gateway does not take WebSockets. Use HTTP with streaming.";
    throw new Refusal(426, "websocket_unsupported", message);
  }
  const { env } = context;
  requireConfigured(env);
  const { route, upstreamName, pathname } = target;
  const fields = target.query.split("&").filter(Boolean);
  const isKeyField = (field: string): boolean => field.startsWith("key=");
  const tokens = [
    ...CREDENTIAL_HEADERS.map((name) => tokenIn(request.headers.get(name))),
    ...fields.filter(isKeyField).map((field) => field.slice("key=".length)),
  ].filter(Boolean);
  const key = tokenIn(request.headers.get("x-trimtab-key")) || tokens.find(isOurKey);
  if (!key) {
    const cure =
      "Use your Trimtab key (tt_…) as the API key, or send it in x-trimtab-key beside your provider key.";
    throw new Refusal(401, "missing_key", `This request has no Trimtab key. ${cure}`);
  }
  const principal = await authenticate(env, key);
  const upstream = await (upstreamName
    ? upstreamFor(env, principal, upstreamName)
    : upstreamAtRoot(env, principal, route.provider));

  const headers = headersForUpstream(request.headers);
  const usesStoredCredential = tokens.length === 0 || tokens.some(isOurKey);
  if (usesStoredCredential) {
    requireCredential(env, route, upstream);
    for (const name of CALLERS_HEADERS) headers.delete(name);
  } else if (SIGV4.test(headers.get("authorization") ?? "")) {
    throw new Refusal(
      400,
      "signature_not_forwardable",
      "An AWS signature covers the host and the body, so it cannot pass through a gateway. " +
        "Send a Bedrock API key, or store AWS keys for the upstream and use your Trimtab key as the access key id.",
    );
  }
  // A caller's own credential never goes to another upstream.
  const fallbacks = usesStoredCredential ? await fallbacksOf(env, principal, upstream) : [];
  const query = fields.filter((field) => !(usesStoredCredential && isKeyField(field))).join("&");
  const path = query ? `${pathname}?${query}` : pathname;
  return {
    ...context,
    route,
    principal,
    declared: declaredIn(request.headers),
    destinations: [{ upstream, usesStoredCredential }, ...fallbacks],
    pathname,
    path,
    headers,
  };
}

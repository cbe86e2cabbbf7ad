import type { Context } from "hono";
import { getCookie } from "hono/cookie";
import { type Answer, ApiClient, type Input, type Listing, segment, type Transport } from "../api/client.ts";
import type { ErrorBody } from "../api/http/errors.ts";
import { api } from "../api/index.ts";
import { isTimeZone } from "../days.ts";
import type { Env } from "../env.ts";
import { Refusal, type RefusalStatus } from "../refusal.ts";
import { hashOf } from "../tenancy/ids.ts";
import { inFormWords } from "./fields.ts";

export type DashboardContext = Context<{ Bindings: Env }>;
export type Query = Record<string, string | number | null | undefined>;
type Me = Answer<"GET /api/me">;

/** What proves who the browser is, and that the request came from one of our own pages. */
const FORWARDED = ["cookie", "origin", "sec-fetch-site", "cf-access-jwt-assertion"];

/** Encodes what is put into a path, so that an id can only ever be one segment of it. */
export function path(parts: TemplateStringsArray, ...ids: (string | undefined)[]): string {
  return String.raw(parts, ...ids.map(segment));
}

export function withQuery(address: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `${address}?${new URLSearchParams(given)}` : address;
}

/**
 * Calls the public API in this isolate, as the browser. The dashboard has no other way to the stores,
 * so it can do exactly what the API lets the visitor do, and the audit log sees all of it.
 */
export function transportOf(c: DashboardContext, form?: URLSearchParams): Transport {
  const headers = [...c.req.raw.headers].filter(([name]) => FORWARDED.includes(name));
  // Every form holds a random value, so only one that is sent twice has the same hash.
  if (form?.has("once")) headers.push(["idempotency-key", hashOf(form.toString())]);
  return async (method, address, body) => {
    const request = new Request(new URL(address, c.req.url), { method, headers, body: JSON.stringify(body) });
    const response = await api.fetch(request, c.env, c.executionCtx);
    if (response.ok) return response;
    const { code, message } = (await response.json<ErrorBody>()).error;
    throw new Refusal(response.status as RefusalStatus, code, inFormWords(message));
  };
}

/** One signed-in request for a page. The ids in its path are those of its calls to the API. */
export class Visit extends ApiClient {
  readonly me: Me;
  readonly url: URL;
  readonly params: Record<string, string | undefined>;
  readonly query: Record<string, string | undefined>;
  /** Absent on the operator's pages across tenants. */
  readonly tenantId: string | undefined;
  /** The browser's, which enhance.js puts in a cookie. Without scripts it is UTC. */
  readonly timeZone: string;
  /** The longest list that a page shows whole. */
  protected override readonly mostItems = 5000;

  private constructor(c: DashboardContext, me: Me, form?: URLSearchParams) {
    super(transportOf(c, form), c.req.param());
    this.me = me;
    this.url = new URL(c.req.url);
    this.params = c.req.param();
    this.query = Object.fromEntries(Object.entries(c.req.query()).filter(([, value]) => value !== ""));
    this.tenantId = this.params.tenantId;
    const timeZone = getCookie(c, "trimtab_time_zone");
    this.timeZone = timeZone && isTimeZone(timeZone) ? timeZone : "UTC";
  }

  static async of(c: DashboardContext, form?: URLSearchParams): Promise<Visit> {
    return new Visit(c, await new ApiClient(transportOf(c), c.req.param()).call("GET /api/me"), form);
  }

  /** Only decides which controls are shown. The API decides what is allowed. */
  get isAdmin(): boolean {
    return this.me.role === "admin" || this.me.role === "operator";
  }

  /** The address of another of this tenant's pages. */
  link(page: string, query: Query = {}): string {
    return withQuery(path`/dashboard/tenants/${this.tenantId}` + page, query);
  }

  /** This page's address, with some of its query changed. It starts at the top of any list. */
  here(changes: Query = {}): string {
    return withQuery(this.url.pathname, { ...this.query, done: undefined, cursor: undefined, ...changes });
  }

  /** The part of a list that the page's cursor names. */
  list<R extends Listing>(route: R, input?: Input<R>): Promise<Answer<R>> {
    return this.call(route, { limit: 50, cursor: this.query.cursor, ...input } as Input<R>);
  }
}

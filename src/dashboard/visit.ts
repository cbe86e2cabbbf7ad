import type { Context } from "hono";
import type { z } from "zod";
import type { errorSchema } from "../api/errors.ts";
import { api } from "../api/index.ts";
import type { Page as List } from "../api/paging.ts";
import type { meSchema } from "../api/session.ts";
import type { Env } from "../env.ts";
import { Refusal, type RefusalStatus } from "../refusal.ts";

export type DashboardContext = Context<{ Bindings: Env }>;
export type Query = Record<string, string | number | null | undefined>;
type Me = z.infer<typeof meSchema>;

/** What proves who the browser is, and that the request came from one of our own pages. */
const FORWARDED = ["cookie", "origin", "sec-fetch-site", "cf-access-jwt-assertion"];
/** The longest list that a page shows whole. */
const MOST_ITEMS = 5000;

/** Encodes what is put into a path, so that an id can only ever be one segment of it. */
export function path(parts: TemplateStringsArray, ...ids: (string | undefined)[]): string {
  if (ids.some((id) => !id || /^\.\.?$/.test(id)))
    throw new Refusal(400, "invalid_request", "A name is missing.");
  return String.raw(parts, ...ids.map((id) => encodeURIComponent(String(id))));
}

export function withQuery(address: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `${address}?${new URLSearchParams(given)}` : address;
}

/**
 * Calls the public API in this isolate, as the browser. The dashboard has no other way to the stores,
 * so it can do exactly what the API lets the visitor do, and the audit log sees all of it.
 */
export async function callApi(
  c: DashboardContext,
  method: string,
  address: string,
  body?: object,
): Promise<Response> {
  const headers = [...c.req.raw.headers].filter(([name]) => FORWARDED.includes(name));
  const request = new Request(new URL(address, c.req.url), { method, headers, body: JSON.stringify(body) });
  const response = await api.fetch(request, c.env, c.executionCtx);
  if (response.ok) return response;
  const { error } = await response.json<z.infer<typeof errorSchema>>();
  throw new Refusal(
    response.status as RefusalStatus,
    error.code,
    error.message.replace(" See /api/openapi.json.", ""),
  );
}

/** One signed-in request for a page. */
export class Visit {
  readonly me: Me;
  readonly url: URL;
  readonly params: Record<string, string | undefined>;
  readonly query: Record<string, string | undefined>;
  /** Absent on the operator's pages across tenants. */
  readonly tenantId: string | undefined;
  readonly #c: DashboardContext;

  private constructor(c: DashboardContext, me: Me) {
    this.#c = c;
    this.me = me;
    this.url = new URL(c.req.url);
    this.params = c.req.param();
    this.query = c.req.query();
    this.tenantId = this.params.tenantId;
  }

  static async of(c: DashboardContext): Promise<Visit> {
    const response = await callApi(c, "GET", withQuery("/api/me", { tenantId: c.req.param("tenantId") }));
    return new Visit(c, await response.json());
  }

  /** Only decides which controls are shown. The API decides what is allowed. */
  get isAdmin(): boolean {
    return this.me.role === "admin" || this.me.role === "operator";
  }

  /** The tenant's own part of the API. */
  get tenant(): string {
    return path`/api/tenants/${this.tenantId}`;
  }

  /** The address of another of this tenant's pages. */
  link(page: string, query: Query = {}): string {
    return withQuery(path`/dashboard/tenants/${this.tenantId}` + page, query);
  }

  /** This page's address, with some of its query changed. It starts at the top of any list. */
  here(changes: Query = {}): string {
    return withQuery(this.url.pathname, { ...this.query, done: undefined, cursor: undefined, ...changes });
  }

  /** An API address in this tenant, which the operator has to name on every call. */
  api(address: string, query: Query = {}): string {
    return withQuery(address, { tenantId: this.tenantId, ...query });
  }

  async get<Answer>(address: string, query: Query = {}): Promise<Answer> {
    return (await callApi(this.#c, "GET", this.api(address, query))).json();
  }

  /** The part of a list that the page's cursor names. */
  list<Item>(address: string, query: Query = {}): Promise<List<Item>> {
    return this.get(address, { limit: 50, cursor: this.query.cursor, ...query });
  }

  async all<Item>(address: string, query: Query = {}): Promise<Item[]> {
    const items: Item[] = [];
    let cursor: string | null = null;
    do {
      const page: List<Item> = await this.get(address, { ...query, limit: 1000, cursor });
      items.push(...page.items);
      cursor = page.nextCursor;
    } while (cursor && items.length < MOST_ITEMS);
    return items;
  }

  async send<Answer>(method: string, address: string, body?: object, query: Query = {}): Promise<Answer> {
    const response = await callApi(this.#c, method, this.api(address, query), body);
    return JSON.parse((await response.text()) || "null");
  }
}

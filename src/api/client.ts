// The one client of the API, for the command and the dashboard. It loads none of the API's code:
// its types come from the endpoints' declarations, and its user supplies the transport.
import type { z } from "zod";
import { Refusal } from "../refusal.ts";
import type { Params } from "./endpoint.ts";
import type { Page } from "./http/paging.ts";
import type { Endpoints } from "./index.ts";

type Routes = { [Each in Endpoints as Each["route"]]: Required<Each> };
export type Route = keyof Routes;
export type Answer<R extends Route> = z.output<Routes[R]["response"]>;
export type Listing = { [R in Route]: Answer<R> extends Page<unknown> ? R : never }[Route];
export type Item<R extends Route> = Answer<R> extends Page<infer Each> ? Each : never;

type Value = string | number | boolean | null | undefined;
type NamesIn<Schema> =
  Schema extends z.ZodType<unknown, infer Given> ? (string extends keyof Given ? never : keyof Given) : never;

/**
 * The path's and the query's parameters, and the body. The compiler checks their names. Their values
 * come from forms and command lines, and are the gateway's to check.
 */
export type Input<R extends Route> = {
  [Name in keyof Params<R> | NamesIn<Routes[R]["query"]> | "tenantId"]?: Value;
} & { body?: { [Name in NamesIn<Routes[R]["body"]>]?: unknown } };

/** Path parameters that calls need not repeat. Every call names the `tenantId`, as the operator has to. */
export type Subject = Record<string, string | undefined>;

/** Resolves only to a successful response. */
export type Transport = (method: string, address: string, body?: object) => Promise<Response>;

export class ApiClient {
  readonly #transport: Transport;
  readonly #subject: Subject;
  /** `all` stops at the page that brings it to this many. */
  protected readonly mostItems: number = Infinity;

  constructor(transport: Transport, subject: Subject = {}) {
    this.#transport = transport;
    this.#subject = subject;
  }

  address<R extends Route>(route: R, input?: Input<R>): string {
    const { body: _, ...given }: Record<string, unknown> = { tenantId: this.#subject.tenantId, ...input };
    const path = route.replace(/^\w+ /, "").replace(/\{(\w+)\}/g, (_, name: string) => {
      const value = name in given ? given[name] : this.#subject[name];
      delete given[name];
      return segment(String(value ?? ""));
    });
    const query = Object.entries(given).flatMap(([name, value]) =>
      value === undefined || value === null ? [] : [[name, String(value)]],
    );
    return query.length > 0 ? `${path}?${new URLSearchParams(query)}` : path;
  }

  /** For answers that are not JSON. */
  send<R extends Route>(route: R, input?: Input<R>): Promise<Response> {
    return this.#transport(route.replace(/ .*/, ""), this.address(route, input), input?.body);
  }

  async call<R extends Route>(route: R, input?: Input<R>): Promise<Answer<R>> {
    return JSON.parse((await (await this.send(route, input)).text()) || "{}");
  }

  /** Every item of a paged list. */
  async all<R extends Listing>(route: R, input?: Input<R>): Promise<Item<R>[]> {
    const items: Item<R>[] = [];
    let cursor: string | null = null;
    do {
      const page = (await this.call(route, { limit: 1000, ...input, cursor } as Input<R>)) as Page<Item<R>>;
      items.push(...page.items);
      cursor = page.nextCursor;
    } while (cursor && items.length < this.mostItems);
    return items;
  }
}

/** Encodes a name or an id so that it can only ever be one segment of a path. */
export function segment(value = ""): string {
  if (!/^\.{0,2}$/.test(value)) return encodeURIComponent(value);
  throw new Refusal(400, "invalid_request", `"${value}" is not a name or an id.`);
}

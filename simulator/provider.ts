import { Account, type Bill, type Rules, sumBills } from "./account.ts";
import { Exchange, type Incoming } from "./exchange.ts";
import { insteadOfAnswer, json, type Outgoing, stream } from "./outgoing.ts";
import { withoutThoughts } from "./reasoning.ts";
import { Rejection } from "./rejection.ts";
import { answerOf, type Fault, type Reply, type Script } from "./script.ts";
import { type Message, type Prompt, type Seen, seenOf } from "./shape.ts";
import { modelList, WIRES } from "./wire/index.ts";
import type { Route } from "./wire/wire.ts";

export interface ProviderOptions extends Rules {
  reply?: Script | undefined;
  /** The only credentials accepted. By default, any is. */
  keys?: string[];
  /** How many of the latest records to keep. Each holds a whole body, so long runs should set this. */
  keep?: number;
  /** The clock that `advanceClock` adds to. By default it stands still. */
  now?: () => number;
}

export interface Handled extends Outgoing {
  exchange: Exchange;
  /** For the transport to act out. */
  fault?: Fault | undefined;
}

/** What a service account is given in exchange for its assertion. */
export const SERVICE_ACCOUNT_TOKEN = "ya29.simulated";

/** The whole provider, less the socket. Each credential has its own cache and bill. */
export class Provider {
  /** Read on every request, so a test may change them as it goes. */
  readonly options: ProviderOptions;
  readonly requests: Exchange[] = [];
  /** Over every request since the last reset, kept or not. */
  readonly totals = { requests: 0, rejected: 0, edited: 0 };
  readonly #accounts = new Map<string, Account>();
  readonly #stored = new Map<string, Message[]>();
  #replies: (Reply | Script)[] = [];
  #faults: Fault[] = [];
  #elapsed = 0;
  #serial = 0;

  constructor(options: ProviderOptions = {}) {
    this.options = { ...options };
  }

  get last(): Exchange {
    const exchange = this.requests.at(-1);
    if (!exchange) throw new Error("The simulator has not received a request.");
    return exchange;
  }

  /** What the model saw in the latest request. */
  get seen(): Seen {
    const { seen, path } = this.last;
    if (!seen) throw new Error(`The latest request, to ${path}, held no prompt.`);
    return seen;
  }

  /** Replies for the next requests, one each, ahead of the script. */
  queue(...replies: (Reply | Script)[]): void {
    this.#replies.push(...replies);
  }

  /** Faults for the next requests, one each, on any route. */
  fail(...faults: Fault[]): void {
    this.#faults.push(...faults);
  }

  advanceClock(ms: number): void {
    this.#elapsed += ms;
  }

  /** One credential's bill, or everyone's. */
  bill(credential?: string): Bill {
    const accounts = [...this.#accounts].filter(([key]) => credential === undefined || key === credential);
    return sumBills(accounts.map(([, account]) => account.bill));
  }

  /** Forgets records, caches, bills and whatever is queued. Ids are still never used twice. */
  reset(): void {
    this.requests.length = 0;
    Object.assign(this.totals, { requests: 0, rejected: 0, edited: 0 });
    this.#accounts.clear();
    this.#stored.clear();
    this.#replies = [];
    this.#faults = [];
  }

  /** A `fetch` that needs no socket. Stalls, resets and trickles need the server. */
  readonly fetch = async (input: string | URL | Request, init?: RequestInit): Promise<Response> => {
    const request = new Request(input, init);
    const { pathname, search } = new URL(request.url);
    const { status, headers, chunks } = await this.handle({
      method: request.method,
      path: pathname + search,
      headers: Object.fromEntries(request.headers),
      bytes: new Uint8Array(await request.arrayBuffer()),
    });
    return new Response(Buffer.concat(chunks), { status, headers });
  };

  async handle(incoming: Incoming, opened?: (exchange: Exchange) => void): Promise<Handled> {
    const exchange = new Exchange(
      incoming,
      this.totals.requests++,
      (this.options.now?.() ?? 0) + this.#elapsed,
    );
    this.requests.push(exchange);
    if (this.requests.length > (this.options.keep ?? Infinity)) this.requests.shift();
    opened?.(exchange);

    const fault = this.#faults.shift();
    const wire = exchange.route?.wire ?? WIRES.chat;
    let outgoing: Omit<Handled, "exchange">;
    try {
      outgoing = insteadOfAnswer(fault, wire) ?? (await this.#respond(exchange, fault));
    } catch (error) {
      if (!(error instanceof Rejection)) throw error;
      exchange.rejected = error;
      this.totals.rejected++;
      outgoing = json(error.status, wire.error(error));
    }
    exchange.status = outgoing.status;
    outgoing.headers["request-id"] ??= `req_sim${exchange.index}`;
    return { fault, ...outgoing, exchange };
  }

  async #respond(exchange: Exchange, injected: Fault | undefined): Promise<Omit<Handled, "exchange">> {
    const { route, credential, method, path } = exchange;
    if (route?.action === "token")
      return json(200, { access_token: SERVICE_ACCOUNT_TOKEN, token_type: "Bearer", expires_in: 3_600 });
    if (this.options.keys && !this.options.keys.includes(credential)) {
      throw new Rejection("unauthorised", "The API key is not valid.", 401);
    }
    if (!route) return json(200, { simulated: true, method, path });
    if (route.action === "models") return json(200, modelList(route.wire));

    const { wire } = route;
    const account = this.#accounts.get(credential) ?? new Account(this.options);
    this.#accounts.set(credential, account);
    const body = exchange.json;
    let seen = seenOf(this.#read(body, route));
    exchange.seen = seen;
    let positions = account.check(seen);
    const dropped = account.staleReasoning(seen, positions);
    if (dropped.length > 0) {
      seen = seenOf(withoutThoughts(seen, dropped));
      exchange.seen = seen;
      positions = account.check(seen);
    }
    exchange.trace(positions);
    const end = positions.at(-1)?.prefix;
    if (route.action === "count") return json(200, wire.count?.(end?.tokens ?? 0));
    account.checkWindow(seen, positions);

    // A renewal is not the model's turn, so it takes no scripted reply.
    const next = seen.isRenewal ? undefined : (this.#replies.shift() ?? this.options.reply);
    const reply = (typeof next === "function" ? await next(seen) : next) ?? {};
    const fault = reply.fault ?? injected;
    const refusal = insteadOfAnswer(fault, wire);
    if (refusal) return refusal;

    if (end) end.request = exchange.index;
    if (exchange.edited) this.totals.edited++;
    const usage = account.useCache(seen, positions, exchange.at);
    const answer = answerOf(reply, { seen, wire, positions, serial: ++this.#serial, usage });
    if (dropped.length > 0) answer.dropped = dropped;
    Object.assign(exchange, { answer, usage: answer.usage, usd: account.pay(seen.model, answer.usage) });
    if (wire.stores?.(body))
      this.#stored.set(answer.id, [...seen.messages, { role: "assistant", parts: answer.parts }]);
    if (!seen.stream) return { ...json(200, wire.whole(answer, body)), fault };

    const events = wire.events(answer, body);
    if (fault?.type === "error_event") {
      events.splice(
        fault.afterEvents,
        Infinity,
        wire.errorEvent(new Rejection("injected", "Overloaded", 529)),
      );
    }
    return { ...stream(events, route.framing), fault };
  }

  #read(body: unknown, route: Route): Prompt {
    try {
      return route.wire.read(body, { route, stored: this.#stored });
    } catch (error) {
      // Readers take the documented shape for granted, so a TypeError means that the body lacks it.
      if (!(error instanceof TypeError)) throw error;
      throw new Rejection("invalid", `The body is not a valid request: ${error.message}`);
    }
  }
}

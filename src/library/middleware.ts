// What the middleware of every framework does.
import { LRUCache } from "lru-cache";
import { marker } from "../compress/marker.ts";
import { RETRIEVE } from "../planner/tools/retrieve.ts";
import { compressInDialect, type Dialect } from "./dialect.ts";
import { type Options, type Settings, settingsOf } from "./options.ts";
import { answer } from "./retrieval.ts";

export interface MiddlewareOptions extends Options {
  /** Hears the size of each request. */
  onRequest?(size: { tokensBefore: number; tokensAfter: number }): void;
  /** Hears of a fault in compressing. That request then goes as it came. Default: `console.warn`. */
  onError?(error: unknown): void;
}

export interface Outgoing<Message> {
  messages: Message[];
  /** To be told of each call in the model's reply. */
  onCall(id: string, name: string, input: unknown): void;
}

/** An answer waits only from a reply until its tools run. */
const MAX_WAITING = 1000;
const ASK_AGAIN = marker("nothing retrieved: the agent was interrupted; make the same call again");

export class Middleware<Message> {
  readonly #dialect: Dialect<Message>;
  readonly #settings: Settings;
  readonly #hooks: Pick<MiddlewareOptions, "onRequest" | "onError">;
  /** A call is answered from the request that it replies to, so no conversation can read another's originals. */
  readonly #answers = new LRUCache<string, string>({ max: MAX_WAITING });

  constructor(dialect: Dialect<Message>, { onRequest, onError, ...options }: MiddlewareOptions) {
    this.#dialect = dialect;
    this.#settings = settingsOf(options);
    this.#hooks = { onRequest, onError };
  }

  get isLossless(): boolean {
    return this.#settings.policy.mode === "lossless";
  }

  /** Without the retrieve tool among `tools`, nothing is left out. */
  prepare(messages: Message[], tools: { name: string }[], model: string | undefined): Outgoing<Message> {
    const { onRequest, onError = console.warn } = this.#hooks;
    let result: ReturnType<typeof compressInDialect<Message>>;
    try {
      result = compressInDialect(this.#dialect, messages, {
        ...this.#settings,
        model: this.#settings.model ?? model,
        retrieves: tools.some(({ name }) => name === RETRIEVE),
        preamble: { tools },
      });
    } catch (error) {
      onError(error);
      return { messages, onCall: () => {} };
    }
    onRequest?.({ tokensBefore: result.tokensBefore, tokensAfter: result.tokensAfter });
    return {
      messages: result.messages,
      onCall: (id, name, input) => {
        if (name === RETRIEVE) this.#answers.set(keyOf(id, input), answer(result.find, input));
      },
    };
  }

  /** Runs the retrieve tool. */
  retrieve(id: string, input: unknown): string {
    return this.#answers.get(keyOf(id, input)) ?? ASK_AGAIN;
  }
}

/** Some servers number their calls from zero in every reply. */
function keyOf(id: string, input: unknown): string {
  return JSON.stringify([id, input]);
}

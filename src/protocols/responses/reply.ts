import { parseExact, parseObject } from "../../json/exact.ts";
import { type CacheDetails, usageOf } from "../openai.ts";
import type { BodySplicer, Frame, Round, SpliceOptions, StreamSplicer } from "../protocol.ts";
import { sse } from "../sse.ts";
import { tierNamed } from "../terms.ts";

interface Item {
  type?: string;
  id?: string;
  name?: string;
  action?: { type?: string };
  [field: string]: unknown;
}

interface Reply {
  id?: string;
  status?: string;
  output?: Item[];
  service_tier?: string | null;
  input_transformations?: { type?: string; reason?: string }[] | null;
  usage?: { input_tokens?: number; output_tokens?: number; input_tokens_details?: CacheDetails } | null;
}

interface StreamEvent {
  type?: string;
  sequence_number?: number;
  output_index?: number;
  item_id?: string;
  item?: Item;
  response?: Reply;
  [field: string]: unknown;
}

const STATES: Record<string, Round["state"]> = {
  queued: "open",
  in_progress: "open",
  incomplete: "cut",
  cancelled: "cut",
  failed: "failed",
};
const OPENING = new Set<unknown>(["response.created", "response.queued", "response.in_progress"]);
const CLOSING = new Set<unknown>(["response.completed", "response.incomplete"]);

export const isPrelude = ({ data }: Frame): boolean => OPENING.has(parseObject<StreamEvent>(data)?.type);

/**
 * With `store: false` the provider may refuse an id as unknown, so ids go. Reasoning that is not encrypted
 * is never sent back, and keeps its id only so that the client's copy can be recognised.
 */
function asInput(output: Item[]): Item[] {
  return output.flatMap(({ id, ...item }) => {
    if (item.type === "reasoning") return item.encrypted_content ? [item] : [{ id, ...item }];
    return item.type === "function_call" || item.type === "message" ? [item] : [{ id, ...item }];
  });
}

function roundOf(output: Item[], reply: Reply, state: Round["state"]): Round {
  const { usage, service_tier, input_transformations } = reply;
  const countOf = (isBilled: (item: Item) => boolean): number | undefined =>
    output.filter(isBilled).length || undefined;
  return {
    messages: asInput(output),
    // Leaving out the reasoning of finished turns is what the request itself asked for.
    droppedReasoning: input_transformations?.some(
      ({ type, reason }) => type === "reasoning" && reason !== "turn_boundary",
    ),
    usage: usage
      ? {
          ...usageOf(usage.input_tokens, usage.output_tokens, usage.input_tokens_details),
          tier: tierNamed(service_tier),
          // Opening a page that a search found, or looking through it, is free.
          webSearches: countOf(
            ({ type, action }) => type === "web_search_call" && (action?.type ?? "search") === "search",
          ),
          fileSearches: countOf(({ type }) => type === "file_search_call"),
        }
      : undefined,
    state,
  };
}

const isHidden = (item: Item, { hiddenTools }: SpliceOptions): boolean =>
  item.type === "function_call" && hiddenTools.includes(item.name ?? "");

function remarkItem(text: string): Item & { content: object[] } {
  const content = [{ type: "output_text", text, annotations: [] }];
  return {
    type: "message",
    id: `msg_${crypto.randomUUID()}`,
    role: "assistant",
    status: "completed",
    content,
  };
}

export function bodySplicer(options: SpliceOptions): BodySplicer {
  const items: Item[] = [];
  let last: Reply = {};
  return {
    push(body) {
      last = parseObject<Reply>(body, parseExact) ?? {};
      items.push(...(last.output ?? []));
      return roundOf(last.output ?? [], last, STATES[last.status ?? ""] ?? "finished");
    },
    close(remark) {
      const output = items.filter((item) => !isHidden(item, options));
      if (output.length === items.length) return undefined;
      return JSON.stringify({ ...last, output: remark ? [...output, remarkItem(remark)] : output });
    },
  };
}

/** One response for all rounds: Codex stops reading at the first `response.completed`. */
export class ResponsesStream implements StreamSplicer {
  readonly #options: SpliceOptions;
  #id: string | undefined;
  #sequence = 0;
  #shown = 0;
  /** Once an event has been hidden, all later ones are numbered afresh. */
  #spliced = false;
  #earlier: Item[] = [];
  #items: Item[] = [];
  #places = new Map<number | string | undefined, number | "hidden">();
  #closing: { event: StreamEvent; frames: Frame[] } | undefined;
  /** The latest state of the response that came with usage. */
  #metered: Reply = {};
  #failed = false;

  constructor(options: SpliceOptions) {
    this.#options = options;
  }

  push(frame: Frame): Uint8Array[] {
    const event = parseObject<StreamEvent>(frame.data) ?? {};
    const { type, item, response } = event;
    this.#id ??= response?.id;
    if (response?.usage) this.#metered = response;
    if (type === "error" || type === "response.failed") this.#failed = true;
    if (CLOSING.has(type)) this.#closing ??= { event, frames: [] };
    if (this.#closing) {
      this.#closing.frames.push(frame);
      return [];
    }
    if (this.#spliced && OPENING.has(type)) return [];

    const key = event.output_index ?? event.item_id ?? item?.id;
    const done = type === "response.output_item.done";
    if (item && !this.#places.has(key))
      this.#places.set(key, isHidden(item, this.#options) ? "hidden" : this.#shown++);
    if (item && done) this.#items.push(item);
    const place = key === undefined && !item ? undefined : this.#places.get(key);
    if (done && key === undefined) this.#places.delete(key);
    if (place === "hidden") {
      this.#spliced = true;
      return [];
    }
    if (this.#spliced && type) {
      return [this.#encode({ ...event, ...(event.output_index !== undefined && { output_index: place }) })];
    }
    this.#sequence = (event.sequence_number ?? this.#sequence) + 1;
    return [frame.bytes];
  }

  round(): Round {
    const ended = this.#closing?.event.type === "response.completed" ? "finished" : "cut";
    return roundOf(this.#output(), this.#metered, this.#failed ? "failed" : this.#closing ? ended : "open");
  }

  nextRound(): void {
    this.#spliced = true;
    this.#earlier.push(...this.#output());
    this.#items = [];
    this.#places = new Map();
    this.#closing = undefined;
    this.#metered = {};
  }

  close(remark?: string): Uint8Array[] {
    const { event, frames = [] } = this.#closing ?? {};
    const all = [...this.#earlier, ...this.#output()];
    const output = all.filter((item) => !isHidden(item, this.#options));
    if (!event || output.length === all.length) return frames.map(({ bytes }) => bytes);
    const item = remark ? remarkItem(remark) : undefined;
    const said = item ? this.#eventsOf(item, remark) : [];
    const response = { ...event.response, output: item ? [...output, item] : output };
    const events = [...said, { ...event, response }].map((each) => this.#encode(each));
    return [...events, ...frames.slice(1).map(({ bytes }) => bytes)];
  }

  /** Some upstreams leave the closing event's output empty, and some send no item events. */
  #output(): Item[] {
    return this.#items.length ? this.#items : (this.#closing?.event.response?.output ?? []);
  }

  #eventsOf(item: Item & { content: object[] }, text: string | undefined): StreamEvent[] {
    const output_index = this.#shown;
    const at = { output_index, item_id: item.id, content_index: 0 };
    return [
      { type: "response.output_item.added", output_index, item: { ...item, content: [] } },
      { type: "response.content_part.added", ...at, part: { ...item.content[0], text: "" } },
      { type: "response.output_text.delta", ...at, delta: text },
      { type: "response.output_text.done", ...at, text },
      { type: "response.content_part.done", ...at, part: item.content[0] },
      { type: "response.output_item.done", output_index, item },
    ];
  }

  #encode(event: StreamEvent): Uint8Array {
    const response = event.response && { ...event.response, id: this.#id };
    return sse.encode(event.type, JSON.stringify({ ...event, response, sequence_number: this.#sequence++ }));
  }
}

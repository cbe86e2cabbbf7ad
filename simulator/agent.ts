import type { Client, Style } from "./client/client.ts";
import { clientFor, type Host } from "./client/index.ts";
import { readEvents } from "./framing.ts";
import {
  type Answer,
  append,
  type Call,
  type Lifetime,
  type Message,
  type Part,
  type Prompt,
  type ProtocolName,
  partsOf,
  type Result,
  type Tool,
  textOf,
  type WireEvent,
} from "./shape.ts";

export type Output = string | Pick<Result, "text" | "failed" | "attachments">;

export interface AgentOptions extends Style {
  protocol: ProtocolName;
  /** A cloud that serves the protocol under its own paths. */
  host?: Host | undefined;
  /** An origin, or an origin and a prefix such as `/u/NAME`. The protocol's own path is added. */
  baseUrl: string;
  key?: string;
  headers?: Record<string, string>;
  model?: string;
  stream?: boolean;
  thinking?: boolean;
  system?: string;
  /** By default, one tool named `bash`. */
  tools?: Tool[];
  /** Runs a call for `say`. */
  run?: (call: Call) => Output | Promise<Output>;
  /** The lifetime of its cache markers, which sit on the system prompt and the last block. Default "5m". */
  markers?: Lifetime | "none";
  /** No markers, a clock in the system prompt, and tools in a new order on every request. */
  careless?: boolean;
  /** Top-level fields to add to every body. */
  extra?: Record<string, unknown>;
  fetch?: typeof fetch;
}

/** One reply, as the client received it. */
export interface Turn extends Answer {
  text: string;
  thinking: string;
  calls: Call[];
  headers: Headers;
  raw: string;
  /** Empty unless streamed. */
  events: WireEvent[];
}

/** An error status, or a stream that failed or broke its protocol's rules. */
export class AgentError extends Error {
  readonly status: number;
  readonly headers: Headers;
  readonly body: string;

  constructor(response: Response, body: string, cause?: unknown) {
    super(`${cause instanceof Error ? cause.message : `HTTP ${response.status}`}: ${body.slice(-600)}`, {
      cause,
    });
    this.status = response.status;
    this.headers = response.headers;
    this.body = body;
  }
}

const BASH: Tool = {
  name: "bash",
  description: "Runs a shell command.",
  schema: { type: "object", properties: { command: { type: "string" } }, required: ["command"] },
};
const MAX_STEPS = 10_000;
const CARELESS_EPOCH = Date.UTC(2026, 0, 5, 9);

/** A client that holds a history and resends all of it, as agents do, in any protocol. */
export class Agent {
  readonly options: AgentOptions;
  messages: Message[] = [];
  #sent = 0;

  constructor(options: AgentOptions) {
    this.options = { ...options };
  }

  /** The calls in the last reply, if they are still unanswered. */
  get pending(): Call[] {
    return partsOf(this.messages.at(-1)?.parts ?? [], "call");
  }

  user(text: string): this {
    append(this.messages, "user", [{ type: "text", text }]);
    return this;
  }

  /** Answers the pending calls, in order. */
  answer(...outputs: Output[]): this {
    const { pending } = this;
    if (outputs.length !== pending.length) {
      throw new Error(`${pending.length} calls are pending, but ${outputs.length} outputs were given.`);
    }
    const results = outputs.map((output, index): Result => {
      const { id } = pending[index] as Call;
      return { type: "result", id, ...(typeof output === "string" ? { text: output } : output) };
    });
    append(this.messages, "user", results);
    return this;
  }

  /** Sends the history once and adds the reply to it. After a failure the history is as it was. */
  async step(signal?: AbortSignal): Promise<Turn> {
    const client = this.#client;
    const response = await this.post(signal);
    const bytes = Buffer.from(await response.arrayBuffer());
    const raw = bytes.toString();
    if (response.status !== 200) throw new AgentError(response, raw);
    try {
      const events = this.options.stream ? readEvents(bytes, response.headers.get("content-type")) : [];
      const answer = client.read(this.options.stream ? client.assemble(events) : JSON.parse(raw));
      const { parts } = answer;
      this.messages.push({ role: "assistant", parts });
      const said = {
        text: textOf(parts),
        thinking: textOf(parts, "thinking"),
        calls: partsOf(parts, "call"),
      };
      return { ...answer, ...said, headers: response.headers, raw, events };
    } catch (error) {
      throw new AgentError(response, raw, error);
    }
  }

  /** A person's turn: sends the text, then runs calls until the model makes none. Returns the last reply. */
  async say(text: string): Promise<Turn> {
    this.user(text);
    for (let steps = 0; steps < MAX_STEPS; steps++) {
      const turn = await this.step();
      if (turn.calls.length === 0) return turn;
      this.answer(...(await Promise.all(turn.calls.map((call) => this.#run(call)))));
    }
    throw new Error(`The model was still calling tools after ${MAX_STEPS} steps.`);
  }

  /** Sends the history and leaves both the response and the history alone. */
  post(signal?: AbortSignal): Promise<Response> {
    const { baseUrl, key = "sim-key", headers, fetch: send = fetch } = this.options;
    const client = this.#client;
    const body = JSON.stringify(this.body());
    this.#sent++;
    return send(baseUrl + client.path(this.prompt(), this.options), {
      method: "POST",
      headers: { "content-type": "application/json", ...client.headers(key), ...headers },
      body,
      redirect: "manual",
      signal: signal ?? null,
    });
  }

  /** The next request's body. */
  body(): Record<string, unknown> {
    return { ...this.#client.write(this.prompt(), this.options), ...this.options.extra };
  }

  /** The next request, in the neutral shape. */
  prompt(): Prompt {
    const { protocol, careless, tools = [BASH], stream = false, thinking = false } = this.options;
    const { model = this.#client.model, markers = careless ? "none" : "5m" } = this.options;
    const { system = "You are a coding agent." } = this.options;
    const mark = (parts: Part[]): Part[] =>
      parts.map((part, at) =>
        markers !== "none" && at === parts.length - 1 ? { ...part, marker: markers } : part,
      );
    const clock = new Date(CARELESS_EPOCH + this.#sent * 7_000).toISOString();
    const text = careless ? `Current time: ${clock}\n${system}` : system;
    const shift = careless ? this.#sent % tools.length : 0;
    const last = this.messages.at(-1);
    return {
      protocol,
      model,
      stream,
      thinking,
      tools: [...tools.slice(shift), ...tools.slice(0, shift)],
      system: text ? mark([{ type: "text", text }]) : [],
      messages: last ? this.messages.with(-1, { role: last.role, parts: mark(last.parts) }) : [],
    };
  }

  /** A second agent with the same past and its own future. */
  fork(options: Partial<AgentOptions> = {}): Agent {
    const twin = new Agent({ ...this.options, ...options });
    twin.messages = structuredClone(this.messages);
    twin.#sent = this.#sent;
    return twin;
  }

  /** Forgets the last replies and all that followed them, so that the next step is a retry. */
  rewind(replies = 1): this {
    for (let left = replies; left > 0; left--) {
      const at = this.messages.findLastIndex(({ role }) => role === "assistant");
      if (at >= 0) this.messages.length = at;
    }
    return this;
  }

  get #client(): Client {
    return clientFor(this.options.protocol, this.options.host);
  }

  #run(call: Call): Output | Promise<Output> {
    const { tools = [BASH], run } = this.options;
    if (!tools.some(({ name }) => name === call.name))
      throw new Error(`The model called an undeclared tool: ${call.name}`);
    return run ? run(call) : "ok";
  }
}

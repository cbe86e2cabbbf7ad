import { type Position, tokensOf } from "./prefix.ts";
import { type Answer, type Part, partsOf, type Seen, type Usage } from "./shape.ts";
import { sign } from "./signatures.ts";
import type { Wire } from "./wire/wire.ts";

export type Fault =
  /** Without a `body`, the protocol's own error envelope. */
  | { type: "status"; status: number; body?: unknown; headers?: Record<string, string> }
  | { type: "redirect"; location: string; status?: number }
  /** An error page from something in front of the provider. */
  | { type: "html"; status?: number }
  /** Goes quiet, before the headers unless `afterEvents` is given, for `ms` or until `release()`. */
  | { type: "stall"; afterEvents?: number; ms?: number }
  /** Drops the connection halfway through the next event, or before the headers. */
  | { type: "reset"; afterEvents?: number }
  /** Ends the stream with the protocol's error event. */
  | { type: "error_event"; afterEvents: number }
  /** One byte at a time. */
  | { type: "trickle" };

/** What the scripted model says. The simulator adds ids, signatures and usage. */
export interface Reply {
  /** Left out on OpenAI's own Chat Completions, which has no place for it. */
  thinking?: string;
  text?: string;
  /** On Gemini, an id that starts with `#` is left off the wire. */
  calls?: { name: string; input?: unknown; id?: string }[];
  /** Blocks of any other kind, sent as they are ahead of the text. */
  blocks?: unknown[];
  /** The reply ran into its token limit. */
  truncated?: boolean;
  fault?: Fault;
}

/** Returning nothing asks for the default reply. */
export type Script = (request: Seen) => Reply | undefined | Promise<Reply | undefined>;

function defaultReply({ latest, turn }: Seen): Reply {
  const read =
    latest.length === 0 ? "" : ` I read ${latest.length} tool result${latest.length > 1 ? "s" : ""}.`;
  return { text: `This is simulated reply ${turn + 1}.${read}` };
}

interface Occasion {
  seen: Seen;
  wire: Wire;
  positions: Position[];
  serial: number;
  usage: Usage;
}

export function answerOf(reply: Reply, { seen, wire, positions, serial, usage }: Occasion): Answer {
  const { answerPrefix, callPrefix, thinking } = wire;
  const name = `sim${String(serial).padStart(6, "0")}`;
  if (seen.isRenewal) {
    const stop = seen.protocol === "anthropic" ? "length" : "end";
    return { id: answerPrefix + name, model: seen.model, parts: [], stop, usage };
  }
  const said = reply.text === undefined && !reply.calls && !reply.blocks ? defaultReply(seen) : reply;
  const thought = reply.thinking ?? (seen.thinking ? `Considering turn ${seen.turn + 1}.` : undefined);
  const parts: Part[] = [];
  if (thought !== undefined && thinking !== "unsupported") {
    const signed = thinking === "bound" || thinking === "signed";
    parts.push({ type: "thinking", text: thought, signature: signed ? sign(thought, name, positions) : "" });
  }
  for (const block of said.blocks ?? []) parts.push({ type: "opaque", block });
  if (said.text) parts.push({ type: "text", text: said.text });
  for (const [index, call] of (said.calls ?? []).entries()) {
    const id = call.id ?? `${callPrefix}${name}_${index}`;
    const { namespace } = seen.tools.find((tool) => tool.name === call.name) ?? {};
    parts.push({
      type: "call",
      id,
      name: call.name,
      input: call.input ?? {},
      ...(namespace && { namespace }),
    });
  }
  const carrier = partsOf(parts, "call")[0] ?? partsOf(parts, "text")[0];
  if (thinking === "on_calls" && carrier)
    carrier.signature = sign(carrier.type === "call" ? carrier.name : "", name, positions);
  return {
    id: answerPrefix + name,
    model: seen.model,
    parts,
    stop: reply.truncated ? "length" : said.calls?.length ? "calls" : "end",
    usage: { ...usage, output: parts.reduce((sum, part) => sum + tokensOf(part), 0) },
  };
}

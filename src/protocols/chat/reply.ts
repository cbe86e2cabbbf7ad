import { parseExact, parseObject } from "../../json/exact.ts";
import type { ReportedUsage } from "../../tokens/usage.ts";
import { type CacheDetails, usageOf } from "../openai.ts";
import type { BodySplicer, Frame, Round, SpliceOptions, StreamSplicer } from "../protocol.ts";
import { sse } from "../sse.ts";
import { tierNamed } from "../terms.ts";
import { gatherReasoning, numberedFrom, type Reasoning } from "./reasoning.ts";

interface ToolCall {
  index?: number;
  id?: string;
  function?: { name?: string; arguments?: string };
}

interface Said extends Reasoning {
  role?: string;
  content?: string | null;

  tool_calls?: ToolCall[];
}

interface Choice {
  index?: number;
  message?: Said;
  delta?: Said;
  finish_reason?: string | null;
}

interface Completion {
  id?: string;
  choices?: Choice[];
  service_tier?: string | null;
  usage?: {
    prompt_tokens?: number;
    completion_tokens?: number;
    total_tokens?: number;
    prompt_tokens_details?: CacheDetails;
  } | null;
  error?: unknown;
}

/** A message has one text, so the rounds' texts are joined. */
const BETWEEN_ROUNDS = "\n\n";

function billedIn({ usage, service_tier }: Completion): ReportedUsage | undefined {
  if (!usage) return undefined;
  const { prompt_tokens = 0, completion_tokens = 0, total_tokens = 0, prompt_tokens_details } = usage;
  // Some servers, such as xAI's, leave reasoning out of the completion and count it only in the total.
  const output = Math.max(total_tokens - prompt_tokens, completion_tokens);
  return { ...usageOf(prompt_tokens, output, prompt_tokens_details), tier: tierNamed(service_tier) };
}

function roundOf(said: Said, reason: Choice["finish_reason"], usage: ReportedUsage | undefined): Round {
  const { content, tool_calls } = said;
  const calls = tool_calls?.length ? { tool_calls } : {};
  return {
    messages: [{ role: "assistant", content: content || null, ...gatherReasoning({}, said), ...calls }],
    usage,
    state: !reason ? "open" : reason === "tool_calls" || reason === "stop" ? "finished" : "cut",
  };
}

const isHidden = (call: ToolCall, { hiddenTools }: SpliceOptions): boolean =>
  hiddenTools.includes(call.function?.name ?? "");

export function bodySplicer(options: SpliceOptions): BodySplicer {
  const texts: Said["content"][] = [];
  const details: NonNullable<Reasoning["reasoning_details"]> = [];
  let last: Completion = {};
  return {
    push(body) {
      last = parseObject<Completion>(body, parseExact) ?? {};
      const { message = {}, finish_reason } = last.choices?.[0] ?? {};
      texts.push(message.content);
      details.push(...numberedFrom(details.length, message.reasoning_details ?? []));
      return roundOf(message, finish_reason ?? "stop", billedIn(last));
    },
    close(remark) {
      const choice = last.choices?.[0];
      const { tool_calls, ...message } = choice?.message ?? {};
      const shown = (tool_calls ?? []).filter((call) => !isHidden(call, options));
      if (texts.length === 1 && shown.length === (tool_calls?.length ?? 0)) return undefined;
      const content = [...texts, remark].filter(Boolean).join(BETWEEN_ROUNDS) || null;
      const stops = shown.length === 0 && choice?.finish_reason === "tool_calls";
      const joined = {
        ...choice,
        message: {
          ...message,
          content,
          ...(details.length > 0 && { reasoning_details: details }),
          ...(shown.length > 0 && { tool_calls: shown }),
        },
        ...(stops && { finish_reason: "stop" }),
      };
      return JSON.stringify({ ...last, choices: [joined] });
    },
  };
}

/** One completion for all rounds: the first round's id, and visible calls numbered from zero. */
export class ChatStream implements StreamSplicer {
  readonly #options: SpliceOptions;
  #first: Completion | undefined;
  #rounds = 1;
  #shown = 0;
  #spokeBefore = false;
  #earlierDetails = 0;
  #said: Reasoning & { content: string } = { content: "" };
  #calls: { index: number | undefined; call: ToolCall; shownAs: number | undefined }[] = [];
  #reason: Choice["finish_reason"];
  #usage: Completion["usage"];
  #tier: Completion["service_tier"];
  #held: { frame: Frame; edited: Completion | undefined }[] = [];
  #failed = false;

  constructor(options: SpliceOptions) {
    this.#options = options;
  }

  push(frame: Frame): Uint8Array[] {
    const chunk = parseObject<Completion>(frame.data);
    if (chunk?.error) this.#failed = true;
    if (frame.data.trim() === "[DONE]") this.#reason ??= "stop";
    if (chunk?.id) this.#first ??= chunk;
    this.#usage = chunk?.usage ?? this.#usage;
    this.#tier = chunk?.service_tier ?? this.#tier;
    if (chunk?.usage && !chunk.choices?.length && this.#options.hideUsage) return [];

    const choice = chunk?.choices?.find(({ index }) => !index);
    const edited = choice && this.#absorb(choice) ? { ...chunk, id: this.#first?.id } : undefined;
    // Other choices go on streaming after the first has finished.
    if (this.#failed || !this.#reason || (chunk?.choices?.length && !choice)) {
      return [edited ? encode(edited) : frame.bytes];
    }
    const said = choice?.delta;
    const mayContinue = this.#calls.some(({ shownAs }) => shownAs === undefined);
    if (!mayContinue || !(said?.content || said?.tool_calls)) {
      this.#held.push({
        frame,
        edited: edited ?? (chunk && this.#rounds > 1 ? { ...chunk, id: this.#first?.id } : undefined),
      });
      return [];
    }
    // Some servers finish in a chunk that still says something. Only its ending can wait.
    const whole = edited ?? chunk;
    this.#held.push({ frame, edited: { ...whole, choices: [{ ...choice, delta: {} }] } });
    return [encode({ ...whole, usage: undefined, choices: [{ ...choice, finish_reason: null }] })];
  }

  round(): Round {
    const tool_calls = this.#calls.map(({ call }) => call);
    const usage = billedIn({ usage: this.#usage, service_tier: this.#tier });
    const round = roundOf({ ...this.#said, tool_calls }, this.#reason, usage);
    return this.#failed ? { ...round, state: "failed" } : round;
  }

  nextRound(): void {
    this.#rounds++;
    this.#spokeBefore ||= this.#said.content !== "";
    this.#earlierDetails += this.#said.reasoning_details?.length ?? 0;
    this.#said = { content: "" };
    this.#calls = [];
    this.#reason = undefined;
    this.#usage = undefined;
    this.#held = [];
  }

  close(remark?: string): Uint8Array[] {
    const allHidden = this.#calls.length > 0 && this.#shown === 0;
    const closing = this.#held.map(({ frame, edited }) => {
      const chunk = edited ?? (allHidden ? parseObject<Completion>(frame.data) : undefined);
      const choice = chunk?.choices?.[0];
      if (allHidden && choice?.finish_reason === "tool_calls") choice.finish_reason = "stop";
      return chunk ? encode(chunk) : frame.bytes;
    });
    if (!remark) return closing;
    const content = `${this.#spokeBefore || this.#said.content ? BETWEEN_ROUNDS : ""}${remark}`;
    return [
      encode({ ...this.#first, choices: [{ index: 0, delta: { content }, finish_reason: null }] }),
      ...closing,
    ];
  }

  /** Notes what a choice says and edits it for the client. Returns whether the chunk has changed. */
  #absorb(choice: Choice): boolean {
    const delta = choice.delta ?? {};
    let changed = this.#rounds > 1;
    this.#reason = choice.finish_reason || this.#reason;
    const resumes = this.#spokeBefore && this.#said.content === "";
    this.#said.content += delta.content ?? "";
    gatherReasoning(this.#said, delta);
    if (this.#earlierDetails)
      delta.reasoning_details &&= numberedFrom(this.#earlierDetails, delta.reasoning_details);
    if (resumes && delta.content) delta.content = `${BETWEEN_ROUNDS}${delta.content}`;

    const shown = (delta.tool_calls ?? []).flatMap((piece) => {
      const shownAs = this.#absorbCall(piece);
      if (this.#options.hiddenTools.length > 0 && shownAs !== (piece.index ?? shownAs)) changed = true;
      if (shownAs === undefined) changed = true;
      return shownAs === undefined ? [] : [{ ...piece, index: shownAs }];
    });
    if (changed && delta.tool_calls) delta.tool_calls = shown.length ? shown : undefined;
    return changed;
  }

  #absorbCall({ index, ...piece }: ToolCall): number | undefined {
    // Some servers leave the index out, or give every call the same one. Then the id tells them apart.
    const open = this.#calls.findLast(
      (each) => (index === undefined || each.index === index) && (!piece.id || piece.id === each.call.id),
    );
    if (open) {
      open.call = extended(open.call, piece);
      return open.shownAs;
    }
    const shownAs = isHidden(piece, this.#options) ? undefined : this.#shown++;
    this.#calls.push({ index, call: structuredClone(piece), shownAs });
    return shownAs;
  }
}

/** Any field of a call can come in a later piece, as Gemini's signature does. Only the arguments add up. */
function extended(call: ToolCall, { function: more, ...rest }: ToolCall): ToolCall {
  const given = Object.entries(rest).filter(([, value]) => value !== null && value !== "");
  const joined = call.function && {
    ...call.function,
    arguments: `${call.function.arguments ?? ""}${more?.arguments ?? ""}`,
  };
  return { ...call, ...Object.fromEntries(given), function: joined ?? more };
}

function encode(chunk: Completion): Uint8Array {
  return sse.encode(undefined, JSON.stringify(chunk));
}

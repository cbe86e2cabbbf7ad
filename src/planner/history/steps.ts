import { hash } from "node:crypto";
import { isSessionContext } from "../../agents/gemini-cli.ts";
import { Digest } from "../../json/digest.ts";
import { type Part, partsOf, type Turn, textOf } from "../../protocols/shape.ts";

/**
 * The unit that the journal files: a reply with the results that answer it, or with the person's next
 * words. What follows the results is a step of its own, because clients add to it on an interruption.
 */
export interface Step {
  /** A hash of the whole history up to the step's end. */
  key: string;
  parts: { turn: number; part: Part }[];
  /** The turn of the reply that opens the step. */
  replyTurn: number | undefined;
}

const BLOCK_STEPS = 16;

/** Keys that were worked out before. Calls with one `scope` must read the same wire format. */
export interface KeyMemo {
  scope: string;
  blocks: { get(name: string): string[] | undefined; set(name: string, keys: string[]): unknown };
}

/** Clients drop thinking, and spell "no text" in several ways. */
function counts(part: Part): boolean {
  return part.kind !== "thinking" && (part.kind !== "text" || part.text.size > 2);
}

function addPart(digest: Digest, part: Part): void {
  digest.text(part.kind);
  if (part.kind === "text") digest.json(part.text);
  else if (part.kind === "call") {
    digest.text(part.id).text(part.name);
    if (part.input) digest.json(part.input);
  } else if (part.kind === "result") {
    digest.text(part.callId).text(`${part.failed} ${part.texts.length}`);
    for (const node of [...part.texts, ...part.others]) digest.json(node);
  } else digest.json(part.node);
}

function split(turns: Turn[]): Step[] {
  const steps: Step[] = [];
  let step: Step = { key: "", parts: [], replyTurn: undefined };
  const close = (): void => {
    if (step.parts.length === 0 && step.replyTurn === undefined) return;
    steps.push(step);
    step = { key: "", parts: [], replyTurn: undefined };
  };
  turns.forEach(({ side, parts }, turn) => {
    if (side === "model") step.replyTurn = turn;
    const lastResult = parts.findLast((part) => part.kind === "result");
    for (const part of parts) {
      if (counts(part)) step.parts.push({ turn, part });
      if (part === lastResult) close();
    }
    if (side === "client") close();
  });
  close();
  return steps;
}

function keysOf(steps: Step[], before: string): string[] {
  let key = before;
  return steps.map(({ parts }) => {
    const digest = new Digest().text(key);
    for (const { turn, part } of parts) {
      digest.text(String(turn));
      if (turn > 0 || !isSessionContext(part)) addPart(digest, part);
    }
    key = digest.finish();
    return key;
  });
}

/** Old turns come back in the very same bytes, and one hash of those is far cheaper than a walk through each. */
function rememberedKeysOf(
  block: Step[],
  before: string,
  turns: Turn[],
  { scope, blocks }: KeyMemo,
): string[] {
  const [from = -1, to = -1] = [block[0]?.parts[0]?.turn, block.at(-1)?.parts.at(-1)?.turn];
  const [first, last] = [turns[from]?.messages[0]?.node, turns[to]?.messages.at(-1)?.node];
  if (block.length < BLOCK_STEPS || !first || !last) return keysOf(block, before);
  const bytes = first.source.subarray(first.start, last.end);
  const name = `${scope} ${before} ${from} ${hash("sha256", bytes, "base64")}`;
  const keys = blocks.get(name) ?? keysOf(block, before);
  blocks.set(name, keys);
  return keys;
}

/** A memo changes no result, and saves time. */
export function stepsOf(turns: Turn[], memo?: KeyMemo): Step[] {
  const steps = split(turns);
  for (let at = 0; at < steps.length; at += BLOCK_STEPS) {
    const [block, before] = [steps.slice(at, at + BLOCK_STEPS), steps[at - 1]?.key ?? ""];
    const keys = memo ? rememberedKeysOf(block, before, turns, memo) : keysOf(block, before);
    for (const [i, step] of block.entries()) step.key = keys[i] as string;
  }
  return steps;
}

/** Names a reply by the request before it, and by what clients keep of the reply. */
export function replyKeyOf(requestKey: string | undefined, reply: { parts: Part[] }): string {
  const identity = partsOf(reply, "call")[0]?.id ?? textOf(reply).replace(/\s+/g, "");
  return new Digest()
    .text("reply")
    .text(requestKey ?? "")
    .text(identity)
    .finish();
}

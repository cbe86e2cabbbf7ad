import { Digest } from "../json/digest.ts";
import { type Part, partsOf, type Turn, textOf } from "../protocols/shape.ts";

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

export function stepsOf(turns: Turn[]): Step[] {
  const steps: Step[] = [];
  let parts: Step["parts"] = [];
  let replyTurn: number | undefined;
  const close = (): void => {
    if (parts.length === 0 && replyTurn === undefined) return;
    const digest = new Digest().text(steps.at(-1)?.key ?? "");
    for (const { turn, part } of parts) addPart(digest.text(String(turn)), part);
    steps.push({ key: digest.finish(), parts, replyTurn });
    parts = [];
    replyTurn = undefined;
  };
  turns.forEach(({ side, parts: all }, turn) => {
    if (side === "model") replyTurn = turn;
    const lastResult = all.findLast((part) => part.kind === "result");
    for (const part of all) {
      if (counts(part)) parts.push({ turn, part });
      if (part === lastResult) close();
    }
    if (side === "client") close();
  });
  close();
  return steps;
}

/** Where a reply's entry is filed: under the request before it, and what clients keep of the reply. */
export function replyKeyOf(requestKey: string | undefined, reply: { parts: Part[] }): string {
  const identity = partsOf(reply, "call")[0]?.id ?? textOf(reply).replace(/\s+/g, "");
  return new Digest()
    .text("reply")
    .text(requestKey ?? "")
    .text(identity)
    .finish();
}

/** The key of the reply that opens a step, if one does. */
export function replyKeyAt(steps: Step[], index: number, turns: Turn[]): string | undefined {
  const reply = turns[steps[index]?.replyTurn ?? -1];
  return reply && replyKeyOf(steps[index - 1]?.key, reply);
}

// Conversations whose histories are the same so far share the entries of those steps, and a step's entry
// holds the reply entry of whichever came first. The other must never be given what is in it.
import type { ReplyEntry, StepEntry } from "../entries.ts";
import type { Step } from "./steps.ts";

/** What the journal holds for a conversation's steps, by step key. */
export interface Records {
  steps: ReadonlyMap<string, StepEntry>;
  /** For steps that have no entry yet, and for the last reply in any case. */
  replies: ReadonlyMap<string, ReplyEntry>;
}

export interface OwnReplies {
  /** One for each step. */
  replies: (ReplyEntry | undefined)[];
  /** To be filed with the next reply, if the last one's step is on record for a twin. */
  earlier: ReplyEntry["earlier"];
}

/** What an entry does to later requests. */
function effectOf({ visit: _visit, origin: _origin, ...effect }: ReplyEntry): ReplyEntry {
  return effect;
}

function isAnothers(recorded: ReplyEntry | undefined, own: ReplyEntry | undefined): own is ReplyEntry {
  if (own?.unsure) return recorded !== undefined;
  if (!own?.origin || !(recorded?.visit || recorded?.unsure)) return false;
  const whose = ({ origin }: ReplyEntry): string => `${origin?.asker} ${origin?.thoughts}`;
  return (
    whose(recorded) !== whose(own) && JSON.stringify(effectOf(recorded)) !== JSON.stringify(effectOf(own))
  );
}

/** Finds each step's reply entry, from the last back, because later ones say which earlier ones are a twin's. */
export function ownReplies(steps: Step[], records: Records): OwnReplies {
  const last = steps.findLast(({ replyTurn }) => replyTurn !== undefined)?.key ?? "";
  const chosen = records.replies.get(last);
  const instead = new Map<string, ReplyEntry>();
  let earlier: OwnReplies["earlier"];
  if (isAnothers(records.steps.get(last)?.reply, chosen)) {
    instead.set(last, chosen);
    const { earlier: before, ...own } = effectOf(chosen);
    earlier = { ...before, [last]: own };
  }
  const replies: OwnReplies["replies"] = steps.map(() => undefined);
  for (const [index, { key }] of [...steps.entries()].reverse()) {
    const recorded = records.steps.get(key);
    const reply = instead.get(key) ?? (recorded ? recorded.reply : records.replies.get(key));
    replies[index] = reply;
    if (reply?.unsure) break;
    for (const [step, own] of Object.entries(reply?.earlier ?? {}))
      if (!instead.has(step)) instead.set(step, own);
  }
  return { replies, earlier };
}

// Which of the replies filed under one history a client holds. A retry files a second reply, an interrupted
// client keeps only part of one, and two people who both say "hi" get the same greeting.
import { Digest } from "../../json/digest.ts";
import { type Conversation, type Part, partsOf, textOf } from "../../protocols/shape.ts";
import { systemKeyOf, systemOf } from "../caching/preamble.ts";
import type { ReplyEntry, ReplyMarks, ReplyOrigin } from "../entries.ts";
import { replyKeyOf } from "./steps.ts";

/** Enough of a reply's text to tell it from a retry's, if they differ at all. */
const OPENING_CHARS = 64;
/** The journal returns at most this many replies that only might be the client's. */
export const MAX_CANDIDATES = 16;

/** What a request shows of who sent it, apart from its history. */
export interface Asker {
  /** A digest of the system prompt, the tools' names and the mode that was asked for. Then one of any session id. */
  key: string;
  systemKey: string;
}

const SESSION_ID = /(?:session|conversation)[ _-]?id["']?(?: is)?[ :=#]{1,4}["']?([\w.:-]{0,99}\w)/i;

export function askerOf(conversation: Conversation, mode: string | undefined): Asker {
  const systemKey = systemKeyOf(conversation);
  const names = conversation.tools.map(({ name }) => name).sort();
  const id = SESSION_ID.exec(systemOf(conversation).join("\n"))?.[1];
  const whole = new Digest().text([systemKey, mode, ...names].join()).finish();
  return { key: id ? `${whole}:${new Digest().text(id).finish().slice(0, 8)}` : whole, systemKey };
}

const sessionIn = (askerKey: string): string | undefined => askerKey.split(":")[1];

/** `requestKey` names the history that the reply answers. */
export function marksOf(requestKey: string | undefined, reply: { parts: Part[] }): ReplyMarks {
  const signatures = partsOf(reply, "thinking").flatMap(({ signature }) =>
    signature && signature.size > 2 ? signature : [],
  );
  return {
    identity: replyKeyOf(requestKey, reply),
    opening: textOf(reply).replace(/\s+/g, "").slice(0, OPENING_CHARS),
    ...(partsOf(reply, "call").length > 0 && { calls: true }),
    thoughts: signatures.map((signature) => new Digest().json(signature).finish().slice(0, 8)),
  };
}

/** The first release filed no origin, and such an entry is only ever found by its whole identity. */
const isWhole = ({ origin }: ReplyEntry, held: ReplyMarks): boolean =>
  !origin || origin.identity === held.identity;

const isSigned = ({ origin }: ReplyEntry, held: ReplyMarks): boolean =>
  origin?.thoughts.some((thought) => held.thoughts.includes(thought)) === true;

const isAskedBy = ({ origin, visit }: ReplyEntry, asker: Asker): boolean =>
  origin ? origin.asker === asker.key : visit?.received.system === asker.systemKey;

/** Whether one of the two was cut short: by the client, or by being filed while it was still coming. */
function beginsAlike(entry: ReplyEntry, held: ReplyMarks, asker: Asker): boolean {
  const { opening, unfinished } = entry.origin as ReplyOrigin;
  if (held.calls && unfinished === undefined) return false;
  if (!held.calls && opening.startsWith(held.opening)) return true;
  // A first reply that has said little yet would match any history that opens alike.
  return (
    held.opening.startsWith(opening) && (isAskedBy(entry, asker) || (unfinished !== undefined && !entry.pins))
  );
}

/** Equal for two attempts at one request. Twins that were first seen in mid-history can share an id. */
const lineageOf = ({ origin, outline, earlier }: ReplyEntry): string =>
  JSON.stringify([origin?.conversationId, outline?.exact, earlier]);

/** Keeps the entries that pass a test, unless none does. */
function preferring(entries: ReplyEntry[], test: (entry: ReplyEntry) => boolean): ReplyEntry[] {
  return entries.some(test) ? entries.filter(test) : entries;
}

/**
 * The entry of the reply that a client holds. If it could as well be another conversation's, the result
 * is only `{ unsure: true }`, which is safe: the client's own request is then what is forwarded.
 */
export function chooseReply(filed: ReplyEntry[], held: ReplyMarks, asker: Asker): ReplyEntry | undefined {
  const isOutdated = ({ origin }: ReplyEntry): boolean =>
    origin?.unfinished !== undefined &&
    filed.some(
      ({ origin: other }) =>
        other?.request === origin.request && (other.unfinished ?? Infinity) > (origin.unfinished ?? 0),
    );
  let entries = filed.filter(
    (entry) =>
      !isOutdated(entry) &&
      (isWhole(entry, held) || isSigned(entry, held) || beginsAlike(entry, held, asker)),
  );
  entries = preferring(entries, (entry) => isSigned(entry, held));
  entries = preferring(entries, (entry) => isAskedBy(entry, asker));
  entries = preferring(entries, (entry) => isWhole(entry, held));
  // A client gives up on an attempt before it makes the next, so it holds the reply to the last that it began.
  const [latest] = entries.toSorted((a, b) => (b.visit?.at ?? 0) - (a.visit?.at ?? 0));
  if (!latest || isAskedBy(latest, asker)) return latest;
  const hasTwin = new Set(entries.map(lineageOf)).size > 1;
  const mayLackOwn = filed.length >= MAX_CANDIDATES && !isSigned(latest, held) && !isWhole(latest, held);
  // Apps also write greetings into a history themselves, so the only reply on file may still be another's.
  const isOtherSession =
    latest.pins &&
    latest.origin &&
    sessionIn(latest.origin.asker) !== sessionIn(asker.key) &&
    !held.calls &&
    !isSigned(latest, held);
  return hasTwin || mayLackOwn || isOtherSession ? { unsure: true } : latest;
}

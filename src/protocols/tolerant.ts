// Splicers take a reply's documented shape for granted. Compatible servers stray from it, and what
// the gateway cannot read is still the client's: it goes through as it came.
import type { ReportedUsage } from "../tokens/usage.ts";
import { generatedIn, type StreamedRound } from "./generated.ts";
import type { BodySplicer, Protocol, Round, SpliceOptions, StreamSplicer } from "./protocol.ts";

function attempt<Result>(work: () => Result, fallback: Result): Result {
  try {
    return work();
  } catch {
    return fallback;
  }
}

/** "cut", so that no hidden round follows a reply that was not understood. */
const UNREADABLE: Round = { messages: [], usage: undefined, state: "cut" };

function isSound(usage: ReportedUsage): boolean {
  const { input, cacheRead, cacheWrite, cacheWrite1h, output, webSearches = 0, otherRounds = [] } = usage;
  const counts = [input, cacheRead, cacheWrite, cacheWrite1h, output, webSearches];
  return counts.every((count) => Number.isSafeInteger(count) && count >= 0) && otherRounds.every(isSound);
}

/** Counts that are not counts would spoil the ledger's sums and the budgets, so we make our own. */
function withSoundUsage(round: Round): Round {
  return !round.usage || isSound(round.usage) ? round : { ...round, usage: undefined };
}

const HIDE_NOTHING: SpliceOptions = { hiddenTools: [], hideUsage: false };

export function streamSplicerFor(protocol: Protocol, options = HIDE_NOTHING): StreamSplicer {
  const splicer = protocol.streamSplicer(options);
  /** The events since the last that was passed on, which hold the response's ending. */
  let withheld: Uint8Array[] = [];
  let events: string[] = [];
  return {
    push(frame) {
      events.push(frame.data);
      const pieces = attempt(() => splicer.push(frame), [frame.bytes]);
      if (pieces.length === 0) withheld.push(frame.bytes);
      else if (withheld.length > 0) withheld = [];
      return pieces;
    },
    round(): StreamedRound {
      const round = attempt(() => withSoundUsage(splicer.round()), UNREADABLE);
      const isCounted = round.usage && (round.state === "finished" || round.state === "cut");
      return isCounted ? round : { ...round, generated: attempt(() => generatedIn(events), "") };
    },
    nextRound() {
      events = [];
      withheld = [];
      splicer.nextRound();
    },
    close: (remark) => attempt(() => splicer.close(remark), withheld),
  };
}

export function bodySplicerFor(protocol: Protocol, options = HIDE_NOTHING): BodySplicer {
  const splicer = protocol.bodySplicer(options);
  let last = UNREADABLE;
  return {
    push(body) {
      last = attempt(() => withSoundUsage(splicer.push(body)), UNREADABLE);
      return last;
    },
    close: (remark) => (last === UNREADABLE ? undefined : attempt(() => splicer.close(remark), undefined)),
  };
}

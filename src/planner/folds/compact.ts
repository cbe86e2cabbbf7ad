import { marker, refOf } from "../../compress/marker.ts";
import { noteOf } from "../history/count.ts";
import { sum } from "../history/draft.ts";
import { transcriptOfSpan } from "../history/originals.ts";
import type { PlannerState } from "../state.ts";
import { mustStay } from "./exchanges.ts";
import { callFactsUnder } from "./facts.ts";
import type { Cut } from "./retire.ts";
import { summarise } from "./summary.ts";
import { summaryPromptFor } from "./summary-prompt.ts";

/**
 * Replaces everything between the opening message and the recent turns by one summary. `room` is the
 * size that the prompt must stay under. `prompt` is set where a model is yet to write the summary.
 */
export function compact(
  state: PlannerState,
  room: number,
): { cut: Cut; prompt: string | undefined } | undefined {
  const { draft, policy, inputs } = state;
  const factsOf = callFactsUnder(state);
  // What stays must begin with a reply, so that every result keeps its call.
  const end = draft.turns.length - 2 * Math.ceil(policy.compactKeepTurns / 2);
  // An earlier span is taken whole, or the rest of its turns would be left without their note.
  const replies = draft.turns.filter(
    ({ index, source, removedBy }) =>
      index > 0 && (removedBy?.from ?? index) < end && source.side === "model",
  );
  const staying = replies.filter(
    (reply) => !reply.removedBy && mustStay(reply, draft.turn(reply.index + 1), reply.calls.map(factsOf)),
  );
  const going = replies.filter((reply) => !staying.includes(reply));
  const [first, last] = [going[0], going.at(-1)];
  if (!first || !last) return undefined;

  const range = { from: first.index, to: last.index + 1 };
  const turns = draft.turns.slice(range.from, range.to + 1);
  const ref = refOf(transcriptOfSpan(draft, range));
  const head = marker(
    `the next ${turns.length} turns were compacted into this summary; their full text is`,
    ref,
  );
  const note = noteOf(`${head}\n${summarise(state, turns, room, inputs.summary)}`.toWellFormed());
  const except = staying.flatMap(({ index }) => [index, index + 1]);
  const calls = sum(going, (reply) => (reply.removedBy ? 0 : reply.calls.length));
  const wantsModel = policy.summaryModel !== null && inputs.summary === undefined;
  return {
    cut: {
      depth: "compact",
      spans: [{ ...range, ...(except.length > 0 && { except }), note, ref }],
      views: {},
      calls,
    },
    prompt: wantsModel ? summaryPromptFor(state, turns, room) : undefined,
  };
}

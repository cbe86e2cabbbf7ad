// Where reasoning survives the deletion of whole items and no other edit, a fold deletes exchanges whole, and
// says what they did at the end of the newest turn, which no reasoning follows yet.
import { reasoningAfterEdit } from "../../protocols/model-rules.ts";
import type { Draft, DraftText } from "../history/draft.ts";
import type { PlannerState } from "../state.ts";
import type { Exchange } from "./exchanges.ts";

export function mayFoldByDeletion({ draft, conversation }: PlannerState, addsTool: boolean): boolean {
  const isBound = reasoningAfterEdit(conversation.model) === "dropped" && draft.hasBoundThinking();
  return (
    isBound && !draft.turns.at(-1)?.source.midCall && (!addsTool || conversation.takesLateTools === true)
  );
}

/** Those of `chosen` whose going changes no item that stays. `reminders` are the texts that must. */
export function deletable(
  draft: Draft,
  chosen: Exchange[],
  reminders: ReadonlyMap<DraftText, unknown>,
): Exchange[] {
  const byClientTurn = new Map(chosen.map((exchange) => [exchange.client.index, exchange]));
  // A note that stands in its span's place would move to an earlier turn if the one that carries it went.
  const needed = new Set(
    draft.turns.flatMap(({ index, removedBy }) =>
      removedBy?.from === index && removedBy.noteAt === undefined ? draft.clientTurnBefore(index) : [],
    ),
  );
  const going: Exchange[] = [];
  // Views refer only backwards. The newest turn's can still be made again.
  for (const { index, texts, removedBy } of draft.turns.slice(0, -1).reverse()) {
    const exchange = byClientTurn.get(index);
    const isNeeded = needed.has(index) || needed.has(index - 1) || texts.some((text) => reminders.has(text));
    if (exchange?.removable && !isNeeded) going.push(exchange);
    else if (!removedBy)
      for (const id of texts.flatMap(({ view }) => view?.dependsOn ?? []))
        needed.add(Number.parseInt(id, 10));
  }
  return going.reverse();
}

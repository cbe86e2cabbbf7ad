import type { Fold } from "../entries.ts";
import { callOf, stringsIn } from "../history/calls.ts";
import { type Draft, type DraftText, sum, viewTokensOf } from "../history/draft.ts";
import { forwardedTextOf } from "../views.ts";
import { Digests } from "./digest/index.ts";
import { KnownNames } from "./digest/outline.ts";
import { type Exchange, isWorthDigesting } from "./exchanges.ts";
import { remindersToKeep } from "./reminders.ts";
import type { Choice } from "./timing.ts";

/** What a fold takes out and puts in. */
export type Cut = Pick<Fold, "depth" | "spans" | "views" | "calls">;

/** Arguments up to this size are cheap enough to leave in place. */
const SHORT_ARGUMENTS_TOKENS = 200;

/**
 * Sorts exchanges into runs that go whole, and those whose calls stay. A run's note is written into
 * the turn before it, so where that turn is settled in the cache, the first exchange stays to carry it.
 */
function arrange(
  draft: Draft,
  { chosen, settled }: Choice,
  reminders: ReadonlyMap<DraftText, unknown>,
): { runs: Exchange[][]; inPlace: Exchange[] } {
  const runs: Exchange[][] = [];
  const inPlace: Exchange[] = [];
  for (const exchange of chosen) {
    const { model, client } = exchange;
    const run = runs.at(-1);
    const goesWhole = exchange.removable && !client.texts.some((text) => reminders.has(text));
    const carriesNote =
      draft.clientTurnBefore(model.index) <= settled && model.tokens <= SHORT_ARGUMENTS_TOKENS;
    if (goesWhole && run?.at(-1)?.client.index === model.index - 1) run.push(exchange);
    else if (goesWhole && !carriesNote) runs.push([exchange]);
    else inPlace.push(exchange);
  }
  return { runs, inPlace };
}

function namesLeftAfter(draft: Draft, removed: Exchange[], digested: DraftText[]): KnownNames {
  const going = new Set(removed.flatMap(({ model, client }) => [model, client]));
  const names = new KnownNames();
  for (const turn of draft.turns) {
    if (turn.removedBy?.from === turn.index) names.add(turn.removedBy.note.text);
    if (turn.removedBy || going.has(turn)) continue;
    for (const { part } of turn.calls) names.add(stringsIn(callOf(part).input).join("\n"));
    for (const text of turn.texts) if (!digested.includes(text)) names.add(forwardedTextOf(text));
  }
  return names;
}

/**
 * Replaces the chosen exchanges by digests, wherever a digest turns out shorter. With `deletesOnly` they all go
 * whole, since one that stayed might refer to another, and their digests join the newest turn.
 */
export function retire(draft: Draft, choice: Choice, deletesOnly: boolean): Cut {
  const reminders = remindersToKeep(draft);
  const { runs, inPlace } = arrange(draft, deletesOnly ? { ...choice, settled: -1 } : choice, reminders);
  const texts = inPlace.flatMap(({ client }) => client.texts).filter(isWorthDigesting);
  const depth = choice.chosen.every(({ run }) => run > 0) ? "collapse" : "retire";
  const terse = depth === "collapse" && choice.reason !== "rent";
  const digests = new Digests(draft, namesLeftAfter(draft, runs.flat(), texts), terse);
  const views = texts
    .map((text) => ({ text, view: digests.ofText(text, reminders.get(text) ?? []) }))
    .filter(({ text, view }) => view.tokens < viewTokensOf(text));
  const spans = runs
    .map((run) => ({ run, span: digests.ofSpan(run, deletesOnly ? draft.turns.length - 1 : undefined) }))
    .filter(({ run, span }) => deletesOnly || span.note.tokens < sum(run, ({ tokens }) => tokens));
  return {
    depth,
    spans: spans.map(({ span }) => span),
    views: Object.fromEntries(views.map(({ text, view }) => [text.id, view])),
    calls:
      views.length +
      sum(
        spans.flatMap(({ run }) => run),
        ({ facts }) => facts.length,
      ),
  };
}

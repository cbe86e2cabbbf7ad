import { remindersIn } from "../../agents/reminders.ts";
import type { Draft, DraftText } from "../history/draft.ts";
import { forwardedTextOf } from "../views.ts";

/** Keyed by journal records, which an isolate keeps between requests, so an old text is read once. */
const found = new WeakMap<object, string[]>();

function remindersOf(text: DraftText): string[] {
  const record = text.view ?? text.record;
  // A copy, because a slice would keep the whole result alive.
  const reminders = found.get(record) ?? structuredClone(remindersIn(forwardedTextOf(text)));
  found.set(record, reminders);
  return reminders;
}

/** Each distinct reminder stays once, in the oldest result that still carries it. */
export function remindersToKeep(draft: Draft): Map<DraftText, string[]> {
  const seen = new Set<string>();
  const kept = new Map<DraftText, string[]>();
  for (const text of draft.texts.values()) {
    if (draft.turn(text.turn).removedBy) continue;
    const fresh = remindersOf(text).filter((each) => !seen.has(each) && seen.add(each));
    if (fresh.length > 0) kept.set(text, fresh);
  }
  return kept;
}

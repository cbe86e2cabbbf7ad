import type { Entry } from "./entries.ts";
import type { Kind, Template } from "./templates.ts";

/**
 * The ordinary entry before each error or warning that stays. It says what was being done, or in which function or
 * file, and without it the problem would seem to belong to the example further up.
 */
export function contextOf(
  entries: readonly Entry[],
  templates: readonly Template[],
  kept: ReadonlySet<number>,
): number[] {
  const kinds = new Array<Kind | undefined>(entries.length);
  for (const { kind, members } of templates) for (const index of members) kinds[index] = kind;
  const found: number[] = [];
  const latest = new Map<string, number>();
  entries.forEach(({ origin }, index) => {
    const kind = kinds[index];
    if (kind === "plain") latest.set(origin, index);
    else if (kind === "routine") latest.delete(origin);
    else if (kept.has(index) && latest.has(origin) && (kind === "severe" || kind === "diagnostic")) {
      found.push(latest.get(origin) as number);
      latest.delete(origin);
    }
  });
  return found;
}

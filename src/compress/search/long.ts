import { marker } from "../marker.ts";
import { tally } from "../rows/column.ts";
import type { Layout } from "../text.ts";

/** Mode, links, owner and group; then a size, or a device's two numbers, and the rest. */
const ENTRY =
  /^([-dlbcps][-rwxsStT]{9}[@+.]? {1,8}\d{1,7} [^\s[\]]{1,40} {1,40}[^\s[\]]{1,40}) {1,40}(\d.*)$/;
const MIN_ALIKE = 6;

/** `ls -l`: the mode, links and owners that most entries share are written once. Every other entry keeps its own. */
export function shortenLongListing(lines: readonly string[]): Layout | undefined {
  const entries = lines.map((line) => {
    const [, head, rest] = ENTRY.exec(line) ?? [];
    return head ? { head: head.replace(/ +/g, " "), rest } : undefined;
  });
  let [usual, most] = ["", 0];
  for (const [head, count] of tally(entries.flatMap((entry) => entry?.head ?? [])))
    if (count > most) [usual, most] = [head, count];
  // Other output that starts with a number would be taken for an entry.
  if (most < MIN_ALIKE || lines.some((line) => /^ *\d/.test(line))) return undefined;
  const shown = entries.map((entry, at) =>
    entry ? `${entry.head === usual ? "" : `${entry.head} `}${entry.rest}` : (lines[at] as string),
  );
  const first = entries.findIndex(Boolean);
  return { lines: shown.toSpliced(first, 0, marker(`lines that start with a size are ${usual}`)) };
}

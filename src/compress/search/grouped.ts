import { groupBy } from "../../portable.ts";
import { clip } from "../clip.ts";
import { counted, marker } from "../marker.ts";
import type { Layout } from "../text.ts";
import type { Level } from "../types.ts";
import { type Block, GAP, type Hit, tailOf } from "./hits.ts";
import { rootOf } from "./root.ts";
import { budgetFor, fairShare } from "./share.ts";

type File = Exclude<Block, string>;

const KEPT_OF_LONG_HIT = 300;
const MAX_HIT_CHARS = 2000;
const MIN_HITS = 3;
const MAX_NUMBERS_NAMED = 30;

function isFile(block: Block | undefined): block is File {
  return typeof block === "object";
}

/** A file's matches, led by those whose wording no earlier match has: look-alikes cannot crowd them out. */
function byNovelty(file: File, seen: Set<string>): { novel: Hit[]; all: Hit[] } {
  const matches = file.hits.filter((hit) => !hit.isContext);
  const { novel = [], known = [] } = Object.fromEntries(
    groupBy(matches, ({ rest }) => {
      const wording = rest.replace(/[\d\s]+/g, "");
      const isKnown = seen.has(wording);
      seen.add(wording);
      return isKnown ? "known" : "novel";
    }),
  );
  return { novel, all: [...novel, ...known] };
}

/** The matches to show of a huge result. Each file gets an equal share, and new wording comes first. */
function sample(files: readonly File[], budget: number): Set<Hit> {
  const seen = new Set<string>();
  const ranked = files.map((file) => byNovelty(file, seen));
  const textsOf = (hits: Hit[]): string[] => hits.map(({ rest }) => rest);
  const novelShare = fairShare(
    ranked.map(({ novel }) => textsOf(novel)),
    budget,
  );
  const share = fairShare(
    ranked.map(({ all }) => textsOf(all)),
    budget / 2,
  );
  return new Set(ranked.flatMap(({ novel, all }) => [...novel.slice(0, novelShare), ...all.slice(0, share)]));
}

/** A hit that is a whole minified file or data record is cut to the stretch around the match. */
function shortened(hit: Hit, pattern: string): Hit {
  if (hit.rest.length <= MAX_HIT_CHARS) return hit;
  return { ...hit, rest: clip(hit.rest, KEPT_OF_LONG_HIT, hit.rest.indexOf(pattern)) };
}

/** Says how many of a file's matches are not shown, and where they are if they are few. */
function noteOn(hidden: readonly Hit[]): string {
  const numbers = hidden.flatMap(({ rest }) => /^\d+/.exec(rest)?.[0] ?? []);
  const where = numbers.length && numbers.length <= MAX_NUMBERS_NAMED ? `, at ${numbers.join(" ")}` : "";
  return marker(`${counted(hidden.length, "more hit")}${where}`);
}

/** Writes each file's path once, above its hits, as `rg --heading` does. */
export function groupHits(found: readonly Block[], level: Level, pattern: string): Layout | undefined {
  const whole = found.filter(isFile).flatMap((file) => file.hits);
  if (whole.length < MIN_HITS) return undefined;
  const clipped = level === "lossless" ? 0 : whole.filter(({ rest }) => rest.length > MAX_HIT_CHARS).length;
  const blocks = found.map((block) =>
    clipped && isFile(block) ? { ...block, hits: block.hits.map((hit) => shortened(hit, pattern)) } : block,
  );
  const files = blocks.filter(isFile);
  const budget = budgetFor(
    files.flatMap((file) => file.hits).reduce((chars, hit) => chars + hit.rest.length, 0),
    level,
  );
  const chosen = budget === undefined ? undefined : sample(files, budget);
  const root = rootOf(files.map((file) => file.path));
  const lines = [...root.note];
  let isUnderHeading = false;
  for (const block of blocks) {
    if (!isFile(block)) {
      if (chosen && block === GAP) continue;
      // A blank line ends a file's hits, lest a numbered line of other output be taken for one.
      if (isUnderHeading && block !== GAP) lines.push("");
      lines.push(block);
      isUnderHeading &&= block === GAP;
      continue;
    }
    const path = root.shorten(block.path);
    if (isUnderHeading && /^\d/.test(path)) lines.push("");
    const shown = chosen ? block.hits.filter((hit) => chosen.has(hit)) : block.hits;
    const hidden = chosen ? block.hits.filter((hit) => !hit.isContext && !chosen.has(hit)) : [];
    isUnderHeading = shown.length + hidden.length > 1 || hidden.length > 0;
    if (isUnderHeading) lines.push(`${path}:`);
    for (const hit of shown) lines.push(isUnderHeading ? hit.rest : path + tailOf(hit));
    if (hidden.length) lines.push(noteOn(hidden));
  }
  const matches = whole.filter((hit) => !hit.isContext).length;
  const omitted = [
    chosen && chosen.size < matches && `${matches - chosen.size} of ${matches} hits`,
    chosen && matches < whole.length && "context lines",
    clipped && `parts of ${counted(clipped, "long line")}`,
  ];
  return { lines, omitted };
}

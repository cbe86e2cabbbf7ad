import { clip } from "../clip.ts";
import { counted, marker } from "../marker.ts";
import type { Level } from "../types.ts";
import { type Block, GAP, type Hit, tailOf } from "./hits.ts";
import { rootOf } from "./root.ts";
import { budgetFor, fairShare } from "./share.ts";

type File = Exclude<Block, string>;

const KEPT_OF_LONG_HIT = 300;
const MIN_HITS = 3;

function isFile(block: Block | undefined): block is File {
  return typeof block === "object";
}

/** A file's matches, led by those whose wording no earlier match has: look-alikes cannot crowd them out. */
function byNovelty(file: File, seen: Set<string>): { novel: Hit[]; all: Hit[] } {
  const matches = file.hits.filter((hit) => !hit.isContext);
  const { novel = [], known = [] } = Object.groupBy(matches, ({ rest }) => {
    const wording = rest.replace(/[\d\s]+/g, "");
    const isKnown = seen.has(wording);
    seen.add(wording);
    return isKnown ? "known" : "novel";
  });
  return { novel, all: [...novel, ...known] };
}

/** The matches to show of a huge result. Each file gets an equal share, and new wording comes first. */
function sample(files: readonly File[], budget: number): Set<Hit> {
  const seen = new Set<string>();
  const ranked = files.map((file) => byNovelty(file, seen));
  const textsOf = (hits: Hit[]): string[] => hits.map(({ rest }) => rest.slice(0, 2 * KEPT_OF_LONG_HIT));
  const novelShare = Math.max(
    1,
    fairShare(
      ranked.map(({ novel }) => textsOf(novel)),
      budget,
    ),
  );
  const share = fairShare(
    ranked.map(({ all }) => textsOf(all)),
    budget / 2,
  );
  return new Set(ranked.flatMap(({ novel, all }) => [...novel.slice(0, novelShare), ...all.slice(0, share)]));
}

/** Writes each file's path once, above its hits, as `rg --heading` does. */
export function groupHits(
  blocks: readonly Block[],
  level: Level,
  pattern: string,
): { lines: string[]; omitted?: string } | undefined {
  const files = blocks.filter(isFile);
  const hits = files.flatMap((file) => file.hits);
  if (hits.length < MIN_HITS) return undefined;
  const budget = budgetFor(
    hits.reduce((chars, hit) => chars + hit.rest.length, 0),
    level,
  );
  const chosen = budget === undefined ? undefined : sample(files, budget);
  const root = rootOf(files.map((file) => file.path));
  const lines = [...root.note];
  let isUnderHeading = false;
  let isCut = false;
  for (const block of blocks) {
    if (!isFile(block)) {
      if (chosen && block === GAP) continue;
      // A blank line ends a file's hits, lest a numbered line of other output be taken for one.
      if (isUnderHeading && block !== GAP) lines.push("");
      lines.push(block);
      isUnderHeading = false;
      continue;
    }
    const path = root.shorten(block.path);
    const shown = block.hits
      .filter((hit) => chosen?.has(hit) ?? true)
      .map((hit) =>
        chosen ? { ...hit, rest: clip(hit.rest, KEPT_OF_LONG_HIT, hit.rest.indexOf(pattern)) } : hit,
      );
    const matches = block.hits.filter((hit) => !hit.isContext).length;
    const hidden = chosen ? matches - shown.length : 0;
    isCut ||= shown.length < block.hits.length || shown.some((hit, i) => hit.rest !== block.hits[i]?.rest);
    isUnderHeading = shown.length > 1;
    if (isUnderHeading) lines.push(`${path}:`);
    for (const hit of shown) lines.push(isUnderHeading ? hit.rest : path + tailOf(hit));
    if (shown.length === 0) lines.push(`${path}: ${marker(counted(matches, "hit"))}`);
    else if (hidden) lines.push(marker(`${hidden} more in this file`));
  }
  if (!isCut) return { lines };
  const total = hits.filter((hit) => !hit.isContext).length;
  const context = total < hits.length ? ", context lines" : "";
  return {
    lines,
    omitted: `${total - (chosen?.size ?? 0)} of ${total} hits${context} and the middle of very long lines`,
  };
}

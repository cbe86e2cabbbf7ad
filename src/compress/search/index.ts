import { isSearch, patternOf } from "../call.ts";
import { looksLikeCode, shareOf, splitLines, viewOf } from "../text.ts";
import type { Compressor } from "../types.ts";
import { groupHits } from "./grouped.ts";
import { blocksOf } from "./hits.ts";
import { groupPaths, indentTree } from "./listing.ts";
import { shortenLongListing } from "./long.ts";

/** Search hits by file, and listings by folder. */
export const search: Compressor = {
  name: "search",
  compress(original, context) {
    const { call, level } = context;
    const lines = splitLines(original);
    const searched = call !== undefined && isSearch(call);
    const blocks = blocksOf(lines, searched);
    // Hits quoted inside a program or a document are part of its text.
    const isMostlyHits =
      searched || blocks.filter((block) => typeof block === "string").length < lines.length / 2;
    // Only a search's hits may be sampled. A compiler's lines have the same shape, and each is an error.
    const isFindings =
      !searched && shareOf(lines, (line) => /^\S+?:\d+:\d+: |^\S+ (?:error|warning)\b/.test(line)) > 0;
    const layout =
      (isMostlyHits
        ? groupHits(blocks, isFindings ? "lossless" : level, call ? patternOf(call) : "")
        : undefined) ??
      (looksLikeCode(lines)
        ? undefined
        : (shortenLongListing(lines) ?? groupPaths(lines, context) ?? indentTree(lines)));
    return layout && viewOf(layout, original);
  },
};

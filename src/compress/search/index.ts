import { isSearch, patternOf } from "../call.ts";
import { looksLikeCode, splitLines } from "../text.ts";
import type { Compressor } from "../types.ts";
import { groupHits } from "./grouped.ts";
import { blocksOf } from "./hits.ts";
import { groupPaths, indentTree } from "./listing.ts";

/** Search hits by file, and listings by folder. */
export const search: Compressor = {
  name: "search",
  compress(original, { call, level }) {
    const { lines, join } = splitLines(original);
    const searched = call !== undefined && isSearch(call);
    const blocks = blocksOf(lines, searched);
    const others = blocks.filter((block) => typeof block === "string");
    // Hits quoted inside a program or a document are part of its text.
    const isMostlyHits = searched || others.length < lines.length / 2;
    // Only a search's hits may be sampled. A compiler's lines have the same shape, and each is an error.
    const isFindings = !searched && lines.some((line) => /^\S+ (?:fatal )?(?:error|warning)\b/.test(line));
    const view: { lines: string[]; omitted?: string } | undefined =
      (isMostlyHits
        ? groupHits(blocks, isFindings ? "lossless" : level, call ? patternOf(call) : "")
        : undefined) ?? (looksLikeCode(lines) ? undefined : (groupPaths(lines, level) ?? indentTree(lines)));
    if (!view) return undefined;
    const text = join(view.lines);
    return view.omitted ? { loss: "recoverable", text, omitted: [view.omitted] } : { loss: "none", text };
  },
};

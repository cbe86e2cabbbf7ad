import { isSearch } from "../call.ts";
import { Sampler } from "../rows/sample.ts";
import type { Compressor } from "../types.ts";
import { readDelimited } from "./delimited.ts";
import { delimitedSections, paddedSections } from "./sections.ts";
import { writeGrid } from "./write.ts";

/** Text with no table in this many lines is declined without being read further. */
const SCOUTED_LINES = 60;
const LINE_BREAK = /\r?\n/;

/** CSV, TSV, and tables that are padded or drawn for a terminal. */
export const table: Compressor = {
  name: "table",
  compress(original, context) {
    // A table among search hits is part of a file, which an edit would have to match.
    if (context.call && isSearch(context.call)) return undefined;
    const source = original.replace(/^\uFEFF/, "");
    const opening = source.split(LINE_BREAK, SCOUTED_LINES);
    const isPadded = paddedSections(opening).some(({ grid }) => grid);
    if (!isPadded && !readDelimited(opening)) return undefined;

    const lines = source.split(LINE_BREAK);
    const sampler = new Sampler(context);
    let rewritten = 0;
    const view = (isPadded ? paddedSections : delimitedSections)(lines).flatMap(({ lines: part, grid }) => {
      const written = grid && writeGrid(grid, sampler);
      if (written) rewritten += part.length;
      return written ?? part;
    });
    const text = view.join("\n");
    // A small table inside a long log should not keep the log from its own compressor.
    const isWorthwhile = rewritten >= lines.length / 4 && text.length < original.length;
    return isWorthwhile ? sampler.viewOf(text) : undefined;
  },
};

import { isSearch } from "../call.ts";
import type { Compressor } from "../types.ts";
import { withoutFolder } from "./folder.ts";
import { withoutPadding } from "./gutter.ts";
import { withoutLineStarts } from "./line-starts.ts";

/** Output that repeats a long start on every line, or one long folder. It is governed with `log`. */
export const prefixes: Compressor = {
  name: "log",
  compress(original, { call }) {
    // What a search found is part of a file, which an edit would have to match.
    if (call && isSearch(call)) return undefined;
    return { loss: "none", text: withoutLineStarts(withoutFolder(original.split("\n"))).join("\n") };
  },
};

/** Line numbers without the spaces before them. It is governed with `source`. */
export const gutter: Compressor = {
  name: "source",
  compress: (original) => ({ loss: "none", text: withoutPadding(original) }),
};

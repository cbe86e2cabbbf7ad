import type { Compressor } from "../types.ts";
import { pageView } from "./page.ts";
import { snapshotView } from "./snapshot.ts";

/** Web pages, as fetched or as a browser tool's accessibility tree. */
export const html: Compressor = {
  name: "html",
  compress: (original, context) => snapshotView(original, context) ?? pageView(original, context),
};

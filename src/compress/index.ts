import { countTokens } from "../tokens/index.ts";
import { isProtected } from "./call.ts";
import { marker, refOf } from "./marker.ts";
import { type AppliedCompressor, joined, untouched } from "./partial-view.ts";
import { MIN_CHARS, route } from "./route.ts";
import type { CallContext, Compressed } from "./types.ts";
import { unwrap } from "./wrappers.ts";

export { isProtected } from "./call.ts";
export { fingerprintsOf } from "./repeats/lines.ts";

/** A larger result would not fit a Worker's memory once split into lines, and passes through. */
export const MAX_CHARS = 8_000_000;
export const MAX_LINES = 100_000;
/** Each stretch between two reminders is compared with the whole conversation. */
const MAX_PARTS = 100;
/** Providers count tokens in their own ways, so a smaller saving may be none. */
const MIN_SAVING = { tokens: 8, share: 0.02 };
/** Leaving something out risks a retrieval, which costs a whole round trip. */
const MIN_LOSSY_SAVING = { tokens: 100, share: 0.15 };
const MAX_OMISSIONS_NAMED = 6;

function isWithinLimits(text: string): boolean {
  if (text.length < MIN_CHARS || text.length > MAX_CHARS) return false;
  let lines = 0;
  for (let at = text.indexOf("\n"); at >= 0 && lines <= MAX_LINES; at = text.indexOf("\n", at + 1)) lines++;
  return lines <= MAX_LINES;
}

function omissionMarker(omitted: readonly string[], ref: string): string {
  const more = omitted.length > MAX_OMISSIONS_NAMED ? "; and more" : "";
  return marker(`this view omits ${omitted.slice(0, MAX_OMISSIONS_NAMED).join("; ")}${more}. Original:`, ref);
}

/** The view to forward in place of a tool result, or nothing if the original is best. */
export function compress(original: string, context: CallContext): Compressed | undefined {
  if (!isWithinLimits(original) || (context.call && isProtected(context.call, context.protect)))
    return undefined;
  const parts = unwrap(original);
  if (parts.length > MAX_PARTS) return undefined;
  const partials = parts.map(({ text, isContent }) => (isContent ? route(text, context) : untouched(text)));
  const { steps } = joined(partials);
  if (steps.length === 0) return undefined;

  const ref = refOf(original);
  const omitted = steps.flatMap((step) => step.omitted);
  if (omitted.length) {
    // Ahead of all content, so that nothing in the content can pose as it.
    const first = parts.findIndex((part) => part.isContent);
    partials.splice(first, 0, untouched(`${omissionMarker(omitted, ref)}\n`));
  }
  const { text } = joined(partials);
  const [tokensBefore, tokensAfter] = [countTokens(original), countTokens(text)];
  const { tokens, share } = omitted.length ? MIN_LOSSY_SAVING : MIN_SAVING;
  if (tokensBefore - tokensAfter < Math.max(tokens, share * tokensBefore))
    return omitted.length && context.level !== "lossless"
      ? compress(original, { ...context, level: "lossless" })
      : undefined;

  const main = steps.reduce((best: AppliedCompressor, step) =>
    step.savedChars > best.savedChars ? step : best,
  );
  return {
    text,
    loss: omitted.length ? "recoverable" : "none",
    ref,
    compressor: main.compressor,
    tokensBefore,
    tokensAfter,
    dependsOn: [...new Set(steps.flatMap((step) => step.dependsOn))],
  };
}

import { countTokens } from "../tokens/index.ts";
import { isProtected } from "./call.ts";
import { refOf } from "./marker.ts";
import { repeats } from "./repeats/index.ts";
import type { CallContext, Compressed } from "./types.ts";
import { unwrap } from "./wrappers.ts";

export { isProtected } from "./call.ts";
export { fingerprintsOf } from "./repeats/lines.ts";

/** The view to forward in place of a tool result, or nothing if the original is best. */
export function compress(original: string, context: CallContext): Compressed | undefined {
  if (context.call && isProtected(context.call, context.protect)) return undefined;
  if (context.disabled?.includes("repeats")) return undefined;
  const views = unwrap(original).map(
    (part) => (part.isContent && repeats.compress(part.text, context)) || { text: part.text, dependsOn: [] },
  );
  const text = views.map((view) => view.text).join("");
  if (text === original) return undefined;
  const [tokensBefore, tokensAfter] = [countTokens(original), countTokens(text)];
  if (tokensAfter >= tokensBefore) return undefined;
  const dependsOn = [...new Set(views.flatMap((view) => view.dependsOn ?? []))];
  return {
    text,
    loss: "none",
    ref: refOf(original),
    compressor: "repeats",
    tokensBefore,
    tokensAfter,
    dependsOn,
  };
}

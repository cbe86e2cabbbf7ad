import { countTokens } from "../tokens/index.ts";
import type { CallContext, Compressor, CompressorName } from "./types.ts";

/** A view in the making: the text so far, and what the steps that led to it have done. */
export interface PartialView {
  text: string;
  steps: AppliedCompressor[];
}

export interface AppliedCompressor {
  compressor: CompressorName;
  savedChars: number;
  omitted: readonly string[];
  dependsOn: readonly string[];
}

export function untouched(text: string): PartialView {
  return { text, steps: [] };
}

export function joined(partials: readonly PartialView[]): PartialView {
  return {
    text: partials.map((partial) => partial.text).join(""),
    steps: partials.flatMap((partial) => partial.steps),
  };
}

/** Length decides where it can, since counting is slower. A space for a line break saves only tokens. */
function isSmaller(view: string, text: string): boolean {
  return view !== text && (view.length <= text.length || countTokens(view) < countTokens(text));
}

/** The partial after one more compressor, or nothing if that one is off, declines, fails or shortens nothing. */
export function applied(
  compressor: Compressor,
  partial: PartialView,
  context: CallContext,
): PartialView | undefined {
  if (context.disabled?.includes(compressor.name)) return undefined;
  try {
    const view = compressor.compress(partial.text, context);

    if (!view || !isSmaller(view.text, partial.text)) return undefined;
    const step: AppliedCompressor = {
      compressor: compressor.name,
      savedChars: partial.text.length - view.text.length,
      omitted: view.loss === "none" ? [] : view.omitted,
      dependsOn: view.dependsOn ?? [],
    };
    return { text: view.text, steps: [...partial.steps, step] };
  } catch (error) {
    context.onFailure?.(compressor.name, error);
    return undefined;
  }
}

import { countTokens } from "../tokens/index.ts";
import type { CallContext, Compressor, CompressorName } from "./types.ts";

/** A view in the making: the text so far, and what the steps that led to it have done. */
export interface Draft {
  text: string;
  steps: Step[];
}

export interface Step {
  compressor: CompressorName;
  savedChars: number;
  omitted: readonly string[];
  dependsOn: readonly string[];
}

export function untouched(text: string): Draft {
  return { text, steps: [] };
}

export function joined(drafts: readonly Draft[]): Draft {
  return { text: drafts.map((draft) => draft.text).join(""), steps: drafts.flatMap((draft) => draft.steps) };
}

/** Length decides where it can, since counting is slower. A space for a line break saves only tokens. */
function isSmaller(view: string, text: string): boolean {
  return view !== text && (view.length <= text.length || countTokens(view) < countTokens(text));
}

/** The draft after one more compressor, or nothing if that one is off, declines, fails or shortens nothing. */
export function applied(compressor: Compressor, draft: Draft, context: CallContext): Draft | undefined {
  if (context.disabled?.includes(compressor.name)) return undefined;
  try {
    const view = compressor.compress(draft.text, context);

    if (!view || !isSmaller(view.text, draft.text)) return undefined;
    const step: Step = {
      compressor: compressor.name,
      savedChars: draft.text.length - view.text.length,
      omitted: view.loss === "none" ? [] : view.omitted,
      dependsOn: view.dependsOn ?? [],
    };
    return { text: view.text, steps: [...draft.steps, step] };
  } catch (error) {
    context.onFailure?.(compressor.name, error);
    return undefined;
  }
}

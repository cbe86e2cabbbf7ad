import type { Usage } from "./shape.ts";

/** Dollars per token, by tier. */
export type Rates = Record<keyof Usage, number>;

export const DEFAULT_MODELS = { claude: "claude-sonnet-5-5", gpt: "gpt-5.5", gemini: "gemini-3.8-flash" };

/** The shortest prefix that the model's provider will cache. */
export function cacheMinimum(model: string): number {
  if (/opus-4[-.][56]|haiku-4[-.]5/.test(model)) return 4_096;
  if (/opus-4[-.]7|gemini-2/.test(model)) return 2_048;
  if (/opus-5|(?:sonnet|haiku)-5[-.][5-9]|fable/.test(model)) return 512;
  return model.includes("gemini") ? 4_096 : 1_024;
}

const gptVersion = (model: string): number => Number(/gpt-(\d(?:\.\d)?)(?!\d)/.exec(model)?.[1]);

/** From GPT-5.6, OpenAI charges for cache writes, keeps them for half an hour, and finds them only at message ends. */
export const cachesAtMessageEnds = (model: string): boolean => gptVersion(model) >= 5.6;

/** From GPT-6.2, reasoning is bound to what came before it, and `instructions` come after the input, uncached. */
export const isBoundGpt = (model: string): boolean => gptVersion(model) >= 6.2;

/** Tools can be deferred from Claude 4.5 and GPT-5.4. */
export const defersTools = (model: string): boolean =>
  !(gptVersion(model) < 5.4) && !/claude-(?:3|[a-z]+-4(?![-.][5-9]\b))/.test(model);

/** Claude 3 and 4 do not check what their thinking followed. */
export const checksThinking = (model: string): boolean => !/claude-(?:3|[a-z]+-4)/.test(model);

/** When a request adds fewer tokens than this, Gemini 4 bills as many of the previous request's again. */
export const rebilledTokens = (model: string): number => (/gemini-4/.test(model) ? 2_050 : 0);

/** Every model costs what the default model of its family does. */
export function familyRates(model: string): Rates {
  if (model.includes("claude")) return perMillion(2, 10, 0.05);
  return model.includes("gemini") ? perMillion(0.75, 3.75, 0.1) : perMillion(5, 30, 0.1);
}

function perMillion(input: number, output: number, readShare: number): Rates {
  const base = input / 1e6;
  return {
    input: base,
    cacheRead: base * readShare,
    cacheWrite: base * 1.25,
    cacheWrite1h: base * 2,
    output: output / 1e6,
  };
}

import type { Fold } from "../entries.ts";
import type { Preamble } from "../prefix/preamble.ts";
import type { Replay } from "../replay.ts";
export function planFold(_: Replay, __: Preamble): { fold: Fold; summaryPrompt?: string } | undefined {
  return undefined;
}

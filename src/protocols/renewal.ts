// How each provider that documents one spells a request that only renews its cache.
import type { Patch } from "../json/patch.ts";
import { isTrue, present, typeOf } from "./content.ts";
import type { Conversation } from "./shape.ts";

export interface RenewalForm {
  /** The kinds of upstream that document it. A compatible server may bill it as any other request. */
  readonly upstreamKinds: readonly string[];
  /** Whether this request can be repeated with no output, and with the same cache key. */
  fits(conversation: Conversation): boolean;
  /** Whether a client sent this request only to keep its cache warm. */
  isOne(conversation: Conversation): boolean;
  write(patch: Patch, conversation: Conversation): void;
  /** Where the renewal of a request to `path` goes, if streaming has a path of its own. */
  path?(path: string): string;
}

export const claudeRenewal: RenewalForm = {
  upstreamKinds: ["anthropic", "azure", "bedrock", "vertex"],
  fits({ root, model, compaction }) {
    const [thinking, choice] = [root.get("thinking"), root.get("tool_choice")].map(
      (node) => node && typeOf(node),
    );
    const needsOutput = thinking === "enabled" || choice === "any" || choice === "tool";
    const hasFormat = root.get("output_config")?.get("format") ?? root.get("output_format");
    // A request that lets the provider compact could pay for a summary on every renewal.
    return model.includes("claude") && !needsOutput && !hasFormat && compaction === undefined;
  },
  // Plug-ins that are older than the zero-token form ask for one token.
  isOne: ({ maxOutputTokens }) => maxOutputTokens === 0 || maxOutputTokens === 1,
  write(patch, { root }) {
    patch.set(root, "max_tokens", 0);
    for (const node of present(root, "stream")) patch.remove(node);
  },
};

export const openaiRenewal: RenewalForm = {
  upstreamKinds: ["openai"],
  fits({ root, model, compaction }) {
    // A read does not restart the twelve-hour clock.
    const isLong = root.get("prompt_cache_options")?.get("ttl")?.string() === "12h";
    return Number(/gpt-(\d+(?:\.\d+)?)/.exec(model)?.[1]) >= 5.6 && !isLong && compaction === undefined;
  },
  isOne: ({ root }) => isTrue(root.get("prompt_cache_options")?.get("prewarm")),
  write(patch, { root }) {
    const options = root.get("prompt_cache_options");
    if (options?.type === "object") patch.set(options, "prewarm", true);
    else patch.set(root, "prompt_cache_options", { prewarm: true });
    for (const node of present(root, "stream", "stream_options", "background", "background_options"))
      patch.remove(node);
  },
};

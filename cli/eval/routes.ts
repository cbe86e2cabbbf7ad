import type { AgentOptions } from "../../simulator/index.ts";
import type { Level } from "../../src/compress/types.ts";
import type { Client } from "../client.ts";
import { Failure } from "../failure.ts";

const OPENAI = { url: "https://api.openai.com", variable: "OPENAI_API_KEY" };
const PROVIDERS = {
  anthropic: { url: "https://api.anthropic.com", variable: "ANTHROPIC_API_KEY" },
  chat: OPENAI,
  responses: OPENAI,
  gemini: { url: "https://generativelanguage.googleapis.com", variable: "GEMINI_API_KEY" },
};

export interface EvalOptions {
  model: string;
  mode: Level;
  protocol?: keyof typeof PROVIDERS;
  upstream?: string;
  providerUrl?: string;
  seed?: string;
}

export interface Route {
  client: Pick<AgentOptions, "protocol" | "model" | "baseUrl" | "key" | "headers" | "host" | "thinking">;
  /** The mode that the gateway must confirm. A direct route has none. */
  mode?: Level | "off";
}

function protocolOf({ protocol, model, upstream, providerUrl }: EvalOptions): keyof typeof PROVIDERS {
  if (protocol) return protocol;
  if (/^claude/i.test(model)) return "anthropic";
  if (/^gemini/i.test(model)) return "gemini";
  return /^(gpt-|o\d)/i.test(model) && !upstream && !providerUrl ? "responses" : "chat";
}

/** Where only the gateway holds the provider's credential, its `off` mode stands in for going direct. */
export function routesOf(options: EvalOptions, gateway: Client): { direct: Route; treated: Route } {
  const { model, mode, upstream, providerUrl } = options;
  const protocol = protocolOf(options);
  const { url, variable } = PROVIDERS[protocol];
  // A named upstream may be anyone's server, so it is not handed the provider's key unasked.
  const ownKey = upstream && !providerUrl ? undefined : process.env[variable]?.trim() || undefined;
  if (ownKey && !/^[\x21-\x7e]+$/.test(ownKey))
    throw new Failure(`${variable} holds a space or an unusual character. Copy it again.`, "usage");
  // A server of one's own may want no key at all.
  const key = ownKey ?? (providerUrl && "none");
  const through = (asked: Level | "off"): Route => ({
    mode: asked,
    client: {
      protocol,
      model,
      baseUrl: upstream ? `${gateway.url}/u/${upstream}` : gateway.url,
      key: key ?? gateway.token,
      headers: { "x-trimtab-mode": asked, ...(key && { "x-trimtab-key": gateway.token }) },
    },
  });
  const direct = key ? { client: { protocol, model, baseUrl: providerUrl ?? url, key } } : through("off");
  return { direct, treated: through(mode) };
}

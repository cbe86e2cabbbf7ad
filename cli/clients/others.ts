// Clients that `setup` covers and `wrap` does not.
import { note } from "../output.ts";
import { jsonSnippet, type Recipe, shellSnippet } from "./recipe.ts";
import type { Route } from "./route.ts";

/** Warns where a client with one place for a key has no stored credential behind it. */
function keyOnly(route: Route, client: string): Route {
  if (route.ownLogin) {
    note(
      `${client} sends one key, so the gateway needs the provider's: trimtab upstreams set ${route.kind} --credential-file -`,
    );
  }
  return route;
}

function access({ key, ownLogin, headers }: Route): object {
  return { ...(!ownLogin && { apiKey: key }), ...(Object.keys(headers).length > 0 && { headers }) };
}

export const cursor: Recipe = {
  setup(routes) {
    const { versionedBase, key } = keyOnly(routes("openai"), "Cursor");
    if (!versionedBase.startsWith("https:"))
      note("Cursor calls from its own servers, so it needs a deployed gateway.");
    const text = `OpenAI API Key: ${key}\nOverride OpenAI Base URL: ${versionedBase}`;
    return [{ where: "Cursor Settings > Models > API Keys", text }];
  },
};

export const copilot: Recipe = {
  setup(routes) {
    const { kind, base, versionedBase, key } = keyOnly(routes("anthropic"), "Copilot CLI");
    const isAnthropic = kind === "anthropic";
    return [
      shellSnippet({
        COPILOT_PROVIDER_TYPE: isAnthropic ? "anthropic" : "openai",
        COPILOT_PROVIDER_BASE_URL: isAnthropic ? base : versionedBase,
        COPILOT_PROVIDER_API_KEY: key,
        COPILOT_MODEL: "YOUR_MODEL",
      }),
    ];
  },
};

export const opencode: Recipe = {
  setup(routes) {
    const provider = (route: Route): object => ({
      options: { baseURL: route.versionedBase, ...access(route) },
    });
    return [
      jsonSnippet("~/.config/opencode/opencode.json", {
        provider: { anthropic: provider(routes("anthropic")), openai: provider(routes("openai")) },
      }),
    ];
  },
};

export const openclaw: Recipe = {
  setup(routes) {
    const [anthropic, openai] = [routes("anthropic"), routes("openai")];
    const providers = {
      anthropic: { baseUrl: anthropic.base, api: "anthropic-messages", ...access(anthropic), models: [] },
      openai: { baseUrl: openai.versionedBase, api: "openai-responses", ...access(openai), models: [] },
    };
    return [jsonSnippet("~/.openclaw/openclaw.json", { models: { mode: "merge", providers } })];
  },
};

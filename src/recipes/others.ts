// Clients that `setup` covers and `wrap` does not.
import { jsonSnippet, type Recipe, shellSnippet } from "./recipe.ts";
import type { Route } from "./route.ts";

/** Warns where a client with one place for a key has no stored credential behind it. */
function keyWarning({ ownLogin, kind }: Route, client: string): string | undefined {
  if (!ownLogin) return undefined;
  return `${client} sends one key, so the gateway needs the provider's: trimtab upstreams set ${kind} --credential-file -`;
}

function access({ key, ownLogin, headers }: Route): object {
  return { ...(!ownLogin && { apiKey: key }), ...(Object.keys(headers).length > 0 && { headers }) };
}

export const cursor: Recipe = {
  title: "Cursor",
  providers: ["openai"],
  setup(routes) {
    const route = routes("openai");
    const { versionedBase, key } = route;
    const unreachable = "Cursor calls from its own servers, so it needs a deployed gateway.";
    const warning = versionedBase.startsWith("https:") ? keyWarning(route, "Cursor") : unreachable;
    const text = `OpenAI API Key: ${key}\nOverride OpenAI Base URL: ${versionedBase}`;
    return [{ where: "Cursor Settings > Models > API Keys", text, warning }];
  },
};

export const copilot: Recipe = {
  title: "Copilot CLI",
  providers: ["anthropic"],
  setup(routes) {
    const route = routes("anthropic");
    const { kind, base, versionedBase, key } = route;
    const isAnthropic = kind === "anthropic";
    const snippet = shellSnippet({
      COPILOT_PROVIDER_TYPE: isAnthropic ? "anthropic" : "openai",
      COPILOT_PROVIDER_BASE_URL: isAnthropic ? base : versionedBase,
      COPILOT_PROVIDER_API_KEY: key,
      COPILOT_MODEL: "YOUR_MODEL",
    });
    return [{ ...snippet, warning: keyWarning(route, "Copilot CLI") }];
  },
};

export const opencode: Recipe = {
  title: "opencode",
  providers: ["anthropic", "openai"],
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
  title: "OpenClaw",
  providers: ["anthropic", "openai"],
  setup(routes) {
    const [anthropic, openai] = [routes("anthropic"), routes("openai")];
    const providers = {
      anthropic: { baseUrl: anthropic.base, api: "anthropic-messages", ...access(anthropic), models: [] },
      openai: { baseUrl: openai.versionedBase, api: "openai-responses", ...access(openai), models: [] },
    };
    return [jsonSnippet("~/.openclaw/openclaw.json", { models: { mode: "merge", providers } })];
  },
};

export const pi: Recipe = {
  title: "pi",
  providers: ["anthropic", "openai"],
  setup(routes) {
    // pi prefers a key or login that it has saved to `apiKey`, so the Trimtab key always travels in its header.
    const provider = (route: Route, baseUrl: string): object => ({
      baseUrl,
      ...access({ ...route, headers: { ...route.headers, "x-trimtab-key": route.key } }),
    });
    const [anthropic, openai] = [routes("anthropic"), routes("openai")];
    const providers = {
      anthropic: provider(anthropic, anthropic.base),
      openai: provider(openai, openai.versionedBase),
    };
    return [jsonSnippet("~/.pi/agent/models.json", { providers })];
  },
};

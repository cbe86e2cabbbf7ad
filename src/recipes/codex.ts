import { stringify } from "smol-toml";
import { type Recipe, shellSnippet, THEIR_KEY } from "./recipe.ts";
import type { Route } from "./route.ts";

/**
 * A provider of its own, rather than `openai_base_url`, under which Codex first tries a WebSocket.
 * The key is named by its variable, so that it is in no file and no argument.
 */
export function codexProvider({
  versionedBase,
  ownLogin,
  hasOwnKey,
  headers,
}: Route): Record<string, unknown> {
  const { "x-trimtab-key": _key, ...otherHeaders } = headers;
  // Codex prefers its saved login to OPENAI_API_KEY, and that is what requires_openai_auth sends.
  const login =
    hasOwnKey && versionedBase.endsWith("/v1")
      ? { env_key: "OPENAI_API_KEY" }
      : { requires_openai_auth: true };
  return {
    name: "Trimtab",
    base_url: versionedBase,
    wire_api: "responses",
    ...(ownLogin
      ? { ...login, env_http_headers: { "x-trimtab-key": "TRIMTAB_KEY" } }
      : { env_key: "TRIMTAB_KEY" }),
    ...(Object.keys(otherHeaders).length > 0 && { http_headers: otherHeaders }),
  };
}

function configOf(route: Route): string {
  return stringify({ model_provider: "trimtab", model_providers: { trimtab: codexProvider(route) } }).trim();
}

export const codex: Recipe = {
  title: "Codex",
  providers: ["openai"],
  setup(routes) {
    const route = routes("openai");

    return [
      { where: "~/.codex/config.toml (the first line above every [table])", text: configOf(route) },
      shellSnippet({ TRIMTAB_KEY: route.key }),
    ];
  },

  managed: (routes) => [
    {
      where: "/etc/codex/config.toml (the first line above every [table])",
      text: configOf(routes("openai")),
    },
    { ...shellSnippet({ TRIMTAB_KEY: THEIR_KEY }), where: "each person's shell profile" },
  ],
};

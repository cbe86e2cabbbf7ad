import { headerList, jsonSnippet, type Recipe, shellSnippet, type Variables } from "./recipe.ts";
import type { Route } from "./route.ts";

/** Under a Google login, Gemini CLI ignores the base URL and goes round the gateway without a word. */
export const API_KEY_AUTH = { selectedType: "gemini-api-key" };

export function geminiVariables(route: Route, existingHeaders?: string): Variables {
  const headers = headerList(route.headers, ",", existingHeaders);
  return {
    GOOGLE_GEMINI_BASE_URL: route.base,
    ...(headers && { GEMINI_CLI_CUSTOM_HEADERS: headers }),
    ...(!route.ownLogin && { GEMINI_API_KEY: route.key }),
  };
}

export const gemini: Recipe = {
  title: "Gemini CLI",
  providers: ["gemini"],
  setup: (routes) => [
    jsonSnippet("~/.gemini/settings.json", { security: { auth: API_KEY_AUTH } }),
    shellSnippet(geminiVariables(routes("gemini"))),
  ],
};

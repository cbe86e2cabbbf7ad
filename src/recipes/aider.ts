import { type Recipe, shellSnippet, type Variables } from "./recipe.ts";
import type { Routes } from "./route.ts";

export function aiderVariables(routes: Routes): Variables {
  const [anthropic, openai] = [routes("anthropic"), routes("openai")];
  return {
    ANTHROPIC_API_BASE: anthropic.base,
    OPENAI_API_BASE: openai.versionedBase,
    ...(!anthropic.ownLogin && { ANTHROPIC_API_KEY: anthropic.key }),
    ...(!openai.ownLogin && { OPENAI_API_KEY: openai.key }),
  };
}

/** Aider takes headers only from a model settings file, and then sends them with every model. */
export function aiderModelSettings(routes: Routes): string | undefined {
  const headers = { ...routes("anthropic").headers, ...routes("openai").headers };
  if (Object.keys(headers).length === 0) return undefined;
  return `- name: aider/extra_params\n  extra_params:\n    extra_headers: ${JSON.stringify(headers)}`;
}

export const aider: Recipe = {
  title: "Aider",
  providers: ["anthropic", "openai"],
  setup(routes) {
    const text = aiderModelSettings(routes);
    return [
      shellSnippet(aiderVariables(routes)),
      ...(text ? [{ where: "~/.aider.model.settings.yml", text }] : []),
    ];
  },
};

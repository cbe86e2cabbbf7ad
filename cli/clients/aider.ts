import { type Recipe, shellSnippet, type Variables } from "./recipe.ts";
import type { Routes } from "./route.ts";

function variables(routes: Routes): Variables {
  const [anthropic, openai] = [routes("anthropic"), routes("openai")];
  return {
    ANTHROPIC_API_BASE: anthropic.base,
    OPENAI_API_BASE: openai.versionedBase,
    ...(!anthropic.ownLogin && { ANTHROPIC_API_KEY: anthropic.key }),
    ...(!openai.ownLogin && { OPENAI_API_KEY: openai.key }),
  };
}

/** Aider takes headers only from a model settings file, and then sends them with every model. */
function modelSettings(routes: Routes): string | undefined {
  const headers = { ...routes("anthropic").headers, ...routes("openai").headers };
  if (Object.keys(headers).length === 0) return undefined;
  return `- name: aider/extra_params\n  extra_params:\n    extra_headers: ${JSON.stringify(headers)}`;
}

export const aider: Recipe = {
  launch({ routes, temporaryFile }) {
    const settings = modelSettings(routes);
    const file = settings && { AIDER_MODEL_SETTINGS_FILE: temporaryFile("models.yml", settings) };
    return { env: { ...variables(routes), ...file } };
  },

  setup(routes) {
    const text = modelSettings(routes);
    return [
      shellSnippet(variables(routes)),
      ...(text ? [{ where: "~/.aider.model.settings.yml", text }] : []),
    ];
  },
};

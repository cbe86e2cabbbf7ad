import { type Recipe, type Snippet, shellSnippet } from "./recipe.ts";
import type { Route } from "./route.ts";

/** The code names the key by its variable, so that it can be committed. */
function snippets(
  { ownLogin, headers, key }: Route,
  baseUrl: string,
  code: (options: string) => string,
): Snippet[] {
  const pairs = Object.entries(headers).map(
    ([name, value]) => `"${name}": ${value === key ? "process.env.TRIMTAB_KEY" : `"${value}"`}`,
  );
  const options = [
    `baseURL: ${JSON.stringify(baseUrl)}`,
    ...(ownLogin ? [] : ["apiKey: process.env.TRIMTAB_KEY"]),
    ...(pairs.length > 0 ? [`defaultHeaders: { ${pairs.join(", ")} }`] : []),
  ];
  const text = code(`{\n${options.map((line) => `  ${line},\n`).join("")}}`);
  return [{ where: "your TypeScript", text }, shellSnippet({ TRIMTAB_KEY: key })];
}

export const anthropicSdk: Recipe = {
  title: "Anthropic SDK",
  providers: ["anthropic"],
  setup: (routes) =>
    snippets(
      routes("anthropic"),
      routes("anthropic").base,
      (options) => `const client = new Anthropic(${options});`,
    ),
};

export const openaiSdk: Recipe = {
  title: "OpenAI SDK",
  providers: ["openai"],
  setup: (routes) =>
    snippets(
      routes("openai"),
      routes("openai").versionedBase,
      (options) => `const client = new OpenAI(${options});`,
    ),
};

export const openaiAgents: Recipe = {
  title: "OpenAI Agents SDK",
  providers: ["openai"],
  setup: (routes) =>
    snippets(routes("openai"), routes("openai").versionedBase, (options) =>
      [
        'import { Runner, setDefaultOpenAIClient } from "@openai/agents";',
        'import OpenAI from "openai";',
        "",
        `setDefaultOpenAIClient(new OpenAI(${options}));`,
        "// Without this, retrieval begins with the second request, which can cost one cache miss.",
        "const runner = new Runner({ modelSettings: { store: false } });",
      ].join("\n"),
    ),
};

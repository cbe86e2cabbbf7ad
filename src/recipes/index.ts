import { aider } from "./aider.ts";
import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { gemini } from "./gemini.ts";
import { copilot, cursor, openclaw, opencode, pi } from "./others.ts";
import type { Recipe } from "./recipe.ts";
import { anthropicSdk, openaiAgents, openaiSdk } from "./sdks.ts";

/** By the name of the client's own command. */
export const RECIPES = {
  claude,
  codex,
  gemini,
  aider,
  cursor,
  copilot,
  opencode,
  openclaw,
  pi,
  "anthropic-sdk": anthropicSdk,
  "openai-sdk": openaiSdk,
  "openai-agents": openaiAgents,
} satisfies Record<string, Recipe>;

export type ClientName = keyof typeof RECIPES;

export const CLIENT_NAMES = Object.keys(RECIPES) as ClientName[];

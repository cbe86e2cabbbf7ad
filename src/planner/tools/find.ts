import { countTokens } from "../../tokens/index.ts";
import type { AddedTool } from "../entries.ts";

export const FIND_TOOLS = "trimtab_find_tools";

/** A prefix is written once if this many names share it. */
const MIN_SHARING = 3;
const PREFIX = /^(?:.+__|[^_-]+[_-])(?=.)/;

/** Names as a shell would abbreviate them: `mcp__git__{diff,log,show}`. */
export function nameList(names: string[]): string {
  const groups = new Map<string, string[]>();
  for (const name of names) {
    const prefix = PREFIX.exec(name)?.[0] ?? "";
    groups.set(prefix, [...(groups.get(prefix) ?? []), name]);
  }
  return [...groups]
    .flatMap(([prefix, group]) =>
      prefix && group.length >= MIN_SHARING
        ? `${prefix}{${group.map((name) => name.slice(prefix.length)).join(",")}}`
        : group,
    )
    .join(" ");
}

/** The list tells the model what exists. Running conversations keep their own copy of these words. */
export function findTool(names: string[]): AddedTool {
  const definition = {
    name: FIND_TOOLS,
    description:
      "Loads more tools. Load one before you call it. query: tool names, or words for what you need. " +
      `Available: ${nameList(names)}`,
    parameters: { type: "object", properties: { query: { type: "string" } }, required: ["query"] },
  };
  return { definition, tokens: countTokens(JSON.stringify(definition)) };
}

// The gateway's side of `trimtab_find_tools`.
import MiniSearch from "minisearch";
import { marker } from "../../compress/marker.ts";
import { termsOf } from "../../memory/terms.ts";
import type { Answer } from "../../protocols/protocol.ts";
import type { Tool } from "../../protocols/shape.ts";

/** As many as the providers' own searches give. */
const MAX_RANKED = 5;
const MAX_NAMED = 20;
const MAX_QUERY_CHARS = 1000;
/** The start of a description or a schema says what the tool is for, and indexing the rest costs time. */
const MAX_INDEXED_CHARS = 2000;

const NO_QUERY = marker("nothing loaded: query must be a tool's name, or words for what you need");
const NO_MATCH = marker("no tool matches; try other words, or a name from this tool's description");
const NONE_DEFERRED = marker("nothing to load: every tool that exists is ready to call");

type Searchable = Pick<Tool, "name" | "node">;

/** Parameters' names, descriptions and choices, without the schema's own vocabulary. */
function wordsIn(schema: unknown): string[] {
  if (!schema || typeof schema !== "object") return [];
  const { description, enum: choices, properties, items } = schema as Record<string, unknown>;
  return [
    ...[description, choices].flat().filter((text) => typeof text === "string"),
    ...Object.entries(properties ?? {}).flatMap(([name, inner]) => [name, ...wordsIn(inner)]),
    ...wordsIn(items),
  ];
}

/** Models write a name in full, or as the list shows it, without its prefix. */
function namedIn(query: string, tools: Searchable[]): string[] {
  const words = query.toLowerCase().match(/[\w-]+/g) ?? [];
  const matches = words.map((word) => {
    const exact = tools.filter(({ name }) => name.toLowerCase() === word);
    if (exact.length > 0) return /[_-]/.test(word) || words.length === 1 ? exact : [];
    return /[_-]/.test(word) ? tools.filter(({ name }) => name.toLowerCase().endsWith(`_${word}`)) : [];
  });
  return [...new Set(matches.flat().map(({ name }) => name))].slice(0, MAX_NAMED);
}

function indexOf(tools: Searchable[]): MiniSearch {
  const index = new MiniSearch({ fields: ["id", "description", "parameters"], tokenize: termsOf });
  for (const { name, node } of tools) {
    const { description, ...fields } = node.value() as Record<string, unknown>;
    index.add({
      id: name,
      description: String(description ?? "").slice(0, MAX_INDEXED_CHARS),
      parameters: Object.values(fields).flatMap(wordsIn).join(" ").slice(0, MAX_INDEXED_CHARS),
    });
  }
  return index;
}

/** Returns a search that gives the tools a query names, or else the best matches for its words. */
export function toolSearch(tools: Searchable[]): (query: string) => string[] {
  let index: MiniSearch | undefined;
  return (query) => {
    const named = namedIn(query, tools);
    if (named.length > 0) return named;
    index ??= indexOf(tools);
    // Each tool loaded is written to the cache, so words that all stand in some names load those alone.
    const inNames = index.search(query, { fields: ["id"], combineWith: "AND" });
    const options = {
      boost: { id: 3, parameters: 0.5 },
      prefix: (term: string) => term.length > 3,
      fuzzy: 0.15,
    };
    const hits = inNames.length > 0 ? inNames : index.search(query, options);
    return hits.slice(0, MAX_RANKED).map(({ id }) => id);
  };
}

/** Returns a function that answers one call after another. A tool that is in `loaded` is not loaded again. */
export function toolFinder(
  tools: Searchable[],
  loaded: string[],
): (query: unknown) => Pick<Answer, "text" | "tools"> {
  const search = toolSearch(tools);
  const known = new Set(loaded);
  return (query) => {
    if (tools.length === 0) return { text: NONE_DEFERRED };
    if (typeof query !== "string" || !query.trim()) return { text: NO_QUERY };
    const found = search(query.slice(0, MAX_QUERY_CHARS));
    if (found.length === 0) return { text: NO_MATCH };
    const fresh = found.filter((name) => !known.has(name));
    for (const name of fresh) known.add(name);
    return { text: marker(`loaded and ready to call: ${found.join(", ")}`).toWellFormed(), tools: fresh };
  };
}

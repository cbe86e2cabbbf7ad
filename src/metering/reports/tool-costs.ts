import * as z from "zod";
import { serversOf } from "../../agents/tool-names.ts";
import { sum } from "../../planner/history/draft.ts";
import { usedCatalogues } from "../catalogues/store.ts";
import { dollars } from "./figures.ts";
import type { Filter } from "./filter.ts";

const MAX_LISTED = 2000;

const figures = {
  tokens: z.int().describe("The size of the definitions, by Trimtab's own count."),
  calls: z.int(),
  costUsd: dollars.describe(
    "What the definitions cost as part of prompts. Null when no request had a price.",
  ),
  deferredShare: z.number().describe("How much of the time they were deferred, by Trimtab or by the client."),
};
const server = z
  .string()
  .nullable()
  .describe("The MCP server, as far as names tell. Null for a client's own tools.");

export const toolCostsSchema = z
  .object({
    servers: z.array(z.object({ server, tools: z.int(), uncalledTools: z.int(), ...figures })),
    tools: z.array(z.object({ name: z.string(), server, requests: z.int(), ...figures })),
  })
  .meta({
    id: "ToolCosts",
    description: `Each list has the most costly first, and at most ${MAX_LISTED} items.`,
  });

export type ToolCosts = z.infer<typeof toolCostsSchema>;
type ToolCost = ToolCosts["tools"][number];

function totalOf(parts: ToolCost[]): Pick<ToolCost, "calls" | "costUsd" | "deferredShare"> {
  const isPriced = parts.some(({ costUsd }) => costUsd !== null);
  const sent = ({ requests, tokens }: ToolCost): number => requests * tokens;
  return {
    calls: sum(parts, ({ calls }) => calls),
    costUsd: isPriced ? sum(parts, ({ costUsd }) => costUsd ?? 0) : null,
    deferredShare: sum(parts, (part) => sent(part) * part.deferredShare) / sum(parts, sent),
  };
}

function dearestFirst<Item extends Pick<ToolCost, "costUsd" | "tokens">>(items: Item[]): Item[] {
  return items
    .sort((a, b) => (b.costUsd ?? 0) - (a.costUsd ?? 0) || b.tokens - a.tokens)
    .slice(0, MAX_LISTED);
}

/** What each tool's definition cost in the prompts that carried it, beside how often it was called. */
export async function toolCosts(db: D1Database, filter: Filter): Promise<ToolCosts> {
  const offers = (await usedCatalogues(db, filter)).flatMap(({ tools, total }) => {
    const servers = serversOf(tools.map(([name]) => name));
    const [requests, rate] = [total("requests"), total("rate")];
    return tools.map(
      ([name, tokens, deferred], index): ToolCost => ({
        name,
        server: servers[index] ?? null,
        tokens,
        requests,
        calls: total("calls", index),
        costUsd: rate > 0 ? tokens * (deferred ? total("rate", index) : rate) : null,
        deferredShare: Number(deferred),
      }),
    );
  });
  const tools = [...Map.groupBy(offers, ({ name }) => name)].map(([name, each]): ToolCost => {
    const requests = sum(each, (offer) => offer.requests);
    return {
      name,
      server: each.find((offer) => offer.server)?.server ?? null,
      tokens: Math.round(sum(each, (offer) => offer.tokens * offer.requests) / requests),
      requests,
      ...totalOf(each),
    };
  });
  const servers = [...Map.groupBy(tools, (tool) => tool.server)].map(([name, own]) => ({
    server: name,
    tools: own.length,
    uncalledTools: own.filter(({ calls }) => calls === 0).length,
    tokens: sum(own, ({ tokens }) => tokens),
    ...totalOf(own),
  }));
  return { servers: dearestFirst(servers), tools: dearestFirst(tools) };
}

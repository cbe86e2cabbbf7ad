// How the providers spell faster, slower and regional service, in requests and in replies.
import type { Json } from "../json/node.ts";
import type { ServiceTier, Terms } from "../tokens/usage.ts";

const TIERS: ServiceTier[] = ["flex", "batch", "priority", "fast", "ultrafast"];

/** Nothing for standard service, which goes by many names. Vertex puts `ON_DEMAND_` before its tiers. */
export function tierNamed(name: unknown): ServiceTier | undefined {
  const plain = typeof name === "string" ? name.toLowerCase().replace("on_demand_", "") : undefined;
  return TIERS.find((tier) => tier === plain);
}

/** Anthropic's `inference_geo` is a region's code, or a word such as "global" or "not_available". */
export function isRegion(geo: unknown): true | undefined {
  return (typeof geo === "string" && /^[a-z]{2}$/.test(geo)) || undefined;
}

/** The dearest terms that a request can be served on. Only the reply can confirm a discount. */
export function termsAskedIn(root: Json): Terms {
  const named = root.get("serviceTier") ?? root.get("service_tier");
  const tier = [root.get("speed"), named, named?.get("type")]
    .map((node) => tierNamed(node?.string()))
    .find((asked) => asked && asked !== "flex" && asked !== "batch");
  return { tier, regional: isRegion(root.get("inference_geo")?.string()) };
}

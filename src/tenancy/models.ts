import { Refusal } from "../refusal.ts";
import type { Principal } from "./principal.ts";

/** Matches `*` wildcards in one pass, so that no pattern can make a request slow. */
function matches(pattern: string, model: string): boolean {
  const [first = "", ...middle] = pattern.split("*");
  const last = middle.pop();
  if (last === undefined) return model === first;
  if (!model.startsWith(first)) return false;
  let from = first.length;
  for (const part of middle) {
    const at = model.indexOf(part, from);
    if (at < 0) return false;
    from = at + part.length;
  }
  return model.length - from >= last.length && model.endsWith(last);
}

export function checkModel({ models }: Pick<Principal, "models">, model: string): void {
  if (models === null || models.some((pattern) => matches(pattern, model))) return;
  throw new Refusal(
    403,
    "model_not_allowed",
    `This key may not call the model ${JSON.stringify(model.slice(0, 200))}. ` +
      `It may call: ${models.join(", ") || "none"}. An admin can change the key's models.`,
  );
}

import { unescape as percentDecoded } from "node:querystring";
import { Refusal } from "../../refusal.ts";

/** Reads headers as OpenTelemetry's own settings write them. `source` names the text in a refusal. */
export function parseHeaders(text: string, source: string): Record<string, string> {
  const pairs = text.split(",").filter((pair) => pair.trim());
  return Object.fromEntries(
    pairs.map((pair) => {
      const [name = "", ...value] = pair.split("=");
      if (value.length > 0) return [name.trim(), percentDecoded(value.join("="))];
      throw new Refusal(400, "invalid_request", `Write ${source} as name=value,name=value.`);
    }),
  );
}

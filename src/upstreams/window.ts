import { listedWindows } from "../isolate.ts";
import { type Destination, send } from "./send.ts";

const LOOKUP_MS = 1500;
const REMEMBER_MS = 10 * 60_000;

/** vLLM, OpenRouter and Ollama, Groq, and llama.cpp each have their own name for it. */
interface ListedModel {
  id?: string;
  max_model_len?: number;
  context_length?: number;
  context_window?: number;
  meta?: { n_ctx?: number };
}

async function windowsAt(
  destination: Destination,
  headers: Headers,
): Promise<Map<string | undefined, number>> {
  try {
    const signal = AbortSignal.timeout(LOOKUP_MS);
    const response = await send(destination, { method: "GET", path: "/v1/models", headers, signal });
    const { data } = await response.json<{ data: ListedModel[] }>();
    return new Map(
      data.flatMap(({ id, max_model_len, context_length, context_window, meta }) => {
        const window = max_model_len ?? context_length ?? context_window ?? meta?.n_ctx;
        return typeof window === "number" && window > 0 ? [[id, window]] : [];
      }),
    );
  } catch {
    // A server without a model list is common. The price data or the default then gives the window.
    return new Map();
  }
}

/** The context window that a self-hosted or routing server reports for a model. */
export async function reportedWindow(
  tenantId: string,
  destination: Destination,
  headers: Headers,
  model: string,
): Promise<number | undefined> {
  if (destination.upstream.kind !== "compatible") return undefined;
  const key = `${tenantId} ${destination.upstream.baseUrl}`;
  let list = listedWindows.get(key);
  if (!list || Date.now() - list.at > REMEMBER_MS) {
    list = { at: Date.now(), windows: await windowsAt(destination, headers) };
    listedWindows.set(key, list);
  }
  return list.windows.get(model);
}

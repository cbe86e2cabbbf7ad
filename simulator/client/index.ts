import type { ProtocolName } from "../shape.ts";
import { anthropic } from "./anthropic.ts";
import { chat } from "./chat.ts";
import { bearer, type Client } from "./client.ts";
import { converse } from "./converse.ts";
import { gemini } from "./gemini.ts";
import { responses } from "./responses.ts";

export type Host = "bedrock" | "vertex" | "azure" | "compatible";

const CLIENTS: Record<ProtocolName, Client> = { anthropic, chat, responses, gemini, converse };

const VERTEX = "/v1/projects/demo/locations/global/publishers";
const azureKey = (key: string): Record<string, string> => ({ "api-key": key });

/** How a protocol differs when a cloud serves it. */
const HOSTED: Partial<Record<`${ProtocolName} ${Host}`, Partial<Client>>> = {
  "anthropic bedrock": {
    model: converse.model,
    path: ({ model, stream }) =>
      `/model/${encodeURIComponent(model)}/invoke${stream ? "-with-response-stream" : ""}`,
    headers: bearer,
    write: (prompt, style) => ({
      anthropic_version: "bedrock-2023-05-31",
      ...anthropic.write({ ...prompt, stream: false }, style),
      model: undefined,
    }),
  },
  "anthropic vertex": {
    path: ({ model, stream }) =>
      `${VERTEX}/anthropic/models/${model}:${stream ? "streamRawPredict" : "rawPredict"}`,
    headers: bearer,
    write: (prompt, style) => ({
      anthropic_version: "vertex-2023-10-16",
      ...anthropic.write(prompt, style),
      model: undefined,
    }),
  },
  "gemini vertex": {
    path: (prompt, style) => gemini.path(prompt, style).replace("/v1beta", `${VERTEX}/google`),
    headers: bearer,
  },
  "chat azure": {
    path: ({ model }) => `/openai/deployments/${model}/chat/completions?api-version=2024-10-21`,
    headers: azureKey,
    write: (prompt, style) => ({ ...chat.write(prompt, style), model: undefined }),
  },
  "chat compatible": {
    write: (prompt, style) => ({
      ...chat.write(prompt, style),
      ...(prompt.thinking && { reasoning_effort: "medium" }),
    }),
  },
  "responses azure": { path: () => "/openai/v1/responses", headers: azureKey },
  "converse bedrock": {},
};

export function clientFor(protocol: ProtocolName, host: Host | undefined): Client {
  const differences = host ? HOSTED[`${protocol} ${host}`] : {};
  if (!differences) throw new Error(`The agent does not speak ${protocol} to ${host}.`);
  return { ...CLIENTS[protocol], ...differences };
}

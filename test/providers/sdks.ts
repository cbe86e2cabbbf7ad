// Each maker's own SDK, driven through one tool loop. Credentials are always passed in, so that no
// SDK goes looking for real ones.
import { AnthropicBedrock } from "@anthropic-ai/bedrock-sdk";
import { AnthropicVertex } from "@anthropic-ai/vertex-sdk";
import {
  BedrockRuntimeClient,
  ConverseCommand,
  ConverseStreamCommand,
} from "@aws-sdk/client-bedrock-runtime";
import { GoogleGenAI } from "@google/genai";
import { NodeHttpHandler } from "@smithy/node-http-handler";
import { OAuth2Client } from "google-auth-library";
import OpenAI, { AzureOpenAI } from "openai";

/** Sends a person's text, or the outputs of the last reply's calls, and returns what the SDK made of the reply. */
export type Send = (next: string | string[]) => Promise<{ text: string; calls: string[] }>;

export const CLAUDE = "claude-sonnet-5-5";
export const BEDROCK_CLAUDE = `us.anthropic.${CLAUDE}`;
export const GEMINI = "gemini-3.8-flash";
export const GPT = "gpt-5.5";

const name = "bash";
const schema = { type: "object", properties: { command: { type: "string" } } };

function googleClient(key: string) {
  const client = new OAuth2Client();
  client.setCredentials({ access_token: key });
  return client;
}

export const genAi = ({ url, key }) =>
  new GoogleGenAI({ vertexai: false, apiKey: key, httpOptions: { baseUrl: url } });

export const vertexGenAi = ({ url, key }) =>
  new GoogleGenAI({
    vertexai: true,
    project: "demo",
    location: "global",
    googleAuthOptions: { authClient: googleClient(key), projectId: "demo" },
    httpOptions: { baseUrl: url },
  });

export const bedrockClaude = ({ url, key }) =>
  new AnthropicBedrock({ baseURL: url, apiKey: key, awsRegion: "us-east-1", maxRetries: 0 });

export const vertexClaude = ({ url, key }) =>
  new AnthropicVertex({
    baseURL: `${url}/v1`,
    region: "global",
    projectId: "demo",
    authClient: googleClient(key),
    maxRetries: 0,
  });

export const bedrockRuntime = ({ url, key }, options = {}) =>
  new BedrockRuntimeClient({
    endpoint: url,
    region: "us-east-1",
    defaultsMode: "standard",
    token: { token: key },
    credentials: { accessKeyId: "made-up", secretAccessKey: "made-up" },
    authSchemePreference: ["httpBearerAuth"],
    // The default is HTTP/2, which needs TLS here.
    requestHandler: new NodeHttpHandler(),
    maxAttempts: 1,
    ...options,
  });

export const azure = ({ url, key }) =>
  new AzureOpenAI({ endpoint: url, apiKey: key, apiVersion: "2024-10-21", maxRetries: 0 });

export const openAi = ({ url, key }) => new OpenAI({ baseURL: `${url}/v1`, apiKey: key, maxRetries: 0 });

export function geminiLoop(client, stream: boolean): Send {
  const tools = [{ functionDeclarations: [{ name, parametersJsonSchema: schema }] }];
  const chat = client.chats.create({
    model: GEMINI,
    config: { tools, thinkingConfig: { includeThoughts: true } },
  });
  let calls = [];
  return async (next) => {
    const message = Array.isArray(next)
      ? next.map((output, i) => ({ functionResponse: { id: calls[i].id, name, response: { output } } }))
      : next;
    const chunks = stream
      ? await Array.fromAsync(await chat.sendMessageStream({ message }))
      : [await chat.sendMessage({ message })];
    const parts = chunks.flatMap((chunk) => chunk.candidates[0].content.parts);
    calls = parts.flatMap((part) => part.functionCall ?? []);
    return {
      text: parts.map((part) => (part.thought ? "" : (part.text ?? ""))).join(""),
      calls: calls.map((call) => call.name),
    };
  };
}

export function claudeLoop(client, stream: boolean, model: string): Send {
  const body = {
    model,
    max_tokens: 4096,
    thinking: { type: "adaptive" },
    tools: [{ name, input_schema: schema }],
  };
  const messages = [];
  let calls = [];
  return async (next) => {
    const result = (content, i) => ({ type: "tool_result", tool_use_id: calls[i].id, content });
    messages.push({ role: "user", content: Array.isArray(next) ? next.map(result) : next });
    const request = { ...body, messages };
    const { content } = await (stream
      ? client.messages.stream(request).finalMessage()
      : client.messages.create(request));
    messages.push({ role: "assistant", content });
    calls = content.filter(({ type }) => type === "tool_use");
    return { text: content.map((block) => block.text ?? "").join(""), calls: calls.map((call) => call.name) };
  };
}

/** AWS's SDK has no helper that builds a message from its stream. */
async function converseStream(client, request) {
  const blocks = [];
  for await (const { contentBlockStart, contentBlockDelta } of (
    await client.send(new ConverseStreamCommand(request))
  ).stream) {
    const { contentBlockIndex: at, start, delta } = contentBlockStart ?? contentBlockDelta ?? {};
    if (at === undefined) continue;
    blocks[at] ??= { call: start?.toolUse, text: "", signature: "" };
    blocks[at].text += delta?.text ?? delta?.toolUse?.input ?? delta?.reasoningContent?.text ?? "";
    blocks[at].signature += delta?.reasoningContent?.signature ?? "";
  }
  return Array.from(blocks, ({ call, text, signature }) => {
    if (call) return { toolUse: { ...call, input: JSON.parse(text) } };
    return signature ? { reasoningContent: { reasoningText: { text, signature } } } : { text };
  });
}

export function converseLoop(client, stream: boolean): Send {
  const request = {
    modelId: BEDROCK_CLAUDE,
    toolConfig: { tools: [{ toolSpec: { name, inputSchema: { json: schema } } }] },
    additionalModelRequestFields: { thinking: { type: "adaptive" } },
    messages: [],
  };
  let calls = [];
  return async (next) => {
    const result = (text, i) => ({ toolResult: { toolUseId: calls[i].toolUseId, content: [{ text }] } });
    request.messages.push({
      role: "user",
      content: Array.isArray(next) ? next.map(result) : [{ text: next }],
    });
    const content = stream
      ? await converseStream(client, request)
      : (await client.send(new ConverseCommand(request))).output.message.content;
    request.messages.push({ role: "assistant", content });
    calls = content.flatMap((block) => block.toolUse ?? []);
    return { text: content.map((block) => block.text ?? "").join(""), calls: calls.map((call) => call.name) };
  };
}

export function chatLoop(client, stream: boolean): Send {
  const request = {
    model: GPT,
    tools: [{ type: "function", function: { name, parameters: schema } }],
    messages: [],
  };
  let calls = [];
  return async (next) => {
    const result = (content, i) => ({ role: "tool", tool_call_id: calls[i].id, content });
    request.messages.push(...(Array.isArray(next) ? next.map(result) : [{ role: "user", content: next }]));
    const { completions } = client.chat;
    const { choices } = await (stream
      ? completions.stream(request).finalChatCompletion()
      : completions.create(request));
    const { content, tool_calls = [] } = choices[0].message;
    calls = tool_calls;
    request.messages.push({ role: "assistant", content, ...(calls.length > 0 && { tool_calls }) });
    return { text: content ?? "", calls: calls.map((call) => call.function.name) };
  };
}

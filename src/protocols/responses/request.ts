import type { Json } from "../../json/node.ts";
import {
  extendContent,
  isTrue,
  numberOf,
  present,
  programMayCall,
  readContent,
  readResult,
  readTool,
  textsOf,
  typeOf,
} from "../content.ts";
import { IS_MEDIA, withMedia } from "../media.ts";
import { readsInstructionsLast } from "../model-rules.ts";
import { choosesFreely, roleOf, splitPreamble } from "../openai.ts";
import type { ToolDefinition, Writer } from "../protocol.ts";
import { type Conversation, type Message, type Part, type ResultPart, turnsOf } from "../shape.ts";

function readOutput(node: Json, type: string): ResultPart {
  const output = node.get("output");
  const result = readResult(node, node.get("call_id") ?? node.get("id"), output);
  if (type === "tool_search_output") return { ...result, others: [node], loadsTools: true };
  if (type === "local_shell_call_output" || type === "computer_call_output") {
    // The provider parses these outputs itself.
    return { ...result, texts: [], others: present(node, "output") };
  }
  if (type !== "shell_call_output") return result;
  const chunks = output?.items() ?? [];
  const texts = chunks
    .flatMap((chunk) => present(chunk, "stdout", "stderr"))
    .filter((text) => text.type === "string");
  return { ...result, texts, others: chunks.flatMap((chunk) => present(chunk, "outcome")) };
}

/** What the provider puts in a reply by itself, under names that would pass for the client's business. */
const PROVIDERS_OWN =
  /^(?:(?:program|clock_call)(?:_output)?|mcp_list_tools|mcp_approval_request|reasoning_deadline|current_time_reminder)$/;

function readProvidersOwn(node: Json, type: string): Part {
  const id = node.get("call_id")?.string();
  return {
    kind: "opaque",
    node,
    opens: type === "program" ? id : undefined,
    closes: type === "program_output" ? id : undefined,
    loadsTools: type === "tool_search_output" || type === "mcp_list_tools",
  };
}

function readItem(node: Json): Message {
  const type = typeOf(node) ?? "message";
  const from = (role: Message["role"], part: Part): Message => ({ role, node, parts: [part] });
  if (type === "message") return { role: roleOf(node), node, parts: readContent(node.get("content")) };
  if (type === "reasoning") {
    const content = node.get("encrypted_content");
    const signature = content?.string() ? content : node.get("id");
    return from("assistant", {
      kind: "thinking",
      node,
      signature,
      bound: false,
      byReference: !content?.string(),
    });
  }
  if (PROVIDERS_OWN.test(type) || node.get("execution")?.string() === "server")
    return from("assistant", readProvidersOwn(node, type));
  if (type.endsWith("_output")) return from("user", readOutput(node, type));
  if (type === "additional_tools") return from("system", { kind: "opaque", node });
  if (!type.endsWith("_call")) return from("user", { kind: "opaque", node });
  const id = node.get("call_id")?.string();
  // Without a call id, the provider ran the tool itself.
  if (id === undefined) return from("assistant", { kind: "opaque", node });
  const [input] = present(node, "arguments", "input", "action", "operation");
  const [name = type, namespace] = [node.get("name")?.string(), node.get("namespace")?.string()];
  return from("assistant", { kind: "call", node, id, name, namespace, input });
}

export function readMessages(history: Json[]): Message[] {
  return history.map(readItem);
}

export function read(root: Json, path: string): Conversation | undefined {
  const history = root.get("input");
  if (history?.type !== "array" && history?.type !== "string") return undefined;
  const lone: Message = { role: "user", node: history, parts: readContent(history) };
  const [preamble, messages] = splitPreamble(
    history.type === "string" ? [lone] : readMessages(history.items()),
  );
  // Codex declares its tools in the first input item.
  const toolLists = [root, ...preamble.map(({ node }) => node)].flatMap((holder) => present(holder, "tools"));
  const last = messages.at(-1)?.node;
  const compactsNow = path.endsWith("/compact") || (last && typeOf(last) === "compaction_trigger");
  const providerCompacts = root.get("context_management") || root.get("truncation")?.string() === "auto";
  const inBackground = isTrue(root.get("background"));
  const refersUpstream = messages.some(({ node }) => typeOf(node) === "item_reference");
  const historyUpstream = refersUpstream || present(root, "previous_response_id", "conversation").length > 0;
  const tools = toolLists.flatMap((list) => list.items().map(readTool));
  const model = root.get("model")?.string() ?? "";
  const [instructions] = textsOf(root.get("instructions"));
  return {
    root,
    history,
    model,
    stream: isTrue(root.get("stream")),
    maxOutputTokens: numberOf(root.get("max_output_tokens")),
    system: [root.get("instructions"), ...preamble.map(({ node }) => node.get("content"))].flatMap(textsOf),
    readLast: readsInstructionsLast(model) ? instructions : undefined,
    tools,
    toolList: toolLists.find((list) => list.items().length > 0),
    turns: turnsOf(messages, historyUpstream && programMayCall(tools)),
    markers: [],
    cacheSettings: present(root, "text", "reasoning"),
    // A background response would hold the hidden call, and is read without the gateway's splicing.
    allowsRetrieval: choosesFreely(root) && !inBackground,
    isStored: root.get("store")?.raw() !== "false",
    takesLateTools: true,
    fetchedLater: inBackground && !isTrue(root.get("stream")),
    historyUpstream,
    compaction: compactsNow ? "now" : providerCompacts ? "by-provider" : undefined,
  };
}

const userMessage = (content: string): string => JSON.stringify({ role: "user", content });

const declared = (tool: ToolDefinition): object => ({ type: "function", ...tool, strict: false });

export const writer: Writer = {
  isMedia: IS_MEDIA.responses,
  tool: (tool) => JSON.stringify(declared(tool)),
  lateTool: (tool) =>
    JSON.stringify({ type: "additional_tools", role: "developer", tools: [declared(tool)] }),
  result: ({ callId, text, media }) =>
    JSON.stringify({
      type: "function_call_output",
      call_id: callId,
      output: withMedia({ type: "input_text", text }, media) ?? text,
    }),
  resultMessages: (results) => results,
  userMessage,
  extend(patch, { node }, texts) {
    const content = node.get("content");
    if (content) extendContent(patch, content, "input_text", texts);
    else if (node.type === "string")
      patch.replace(node, JSON.stringify([node.string(), ...texts].join("\n\n")));
    else patch.insertAfter(node, ...texts.map(userMessage));
  },
  ask: ({ model, prompt, maxOutputTokens, effort }, _, path) => ({
    path,
    body: JSON.stringify({
      model,
      input: prompt,
      max_output_tokens: maxOutputTokens,
      reasoning: effort && { effort },
      store: false,
    }),
  }),
};

import { RESERVED_NAMESPACES } from "../deferred.ts";
import { defersTools, isBoundGpt } from "../models.ts";
import { demand } from "../rejection.ts";
import {
  type Answer,
  append,
  type Message,
  type Part,
  promptTokens,
  type Tool,
  type WireEvent,
} from "../shape.ts";
import { type CommonBody, type Content, CREATED, errorOf, readContent, retentionOf } from "./openai.ts";
import { deltas, parseArguments, resultOf, typed, type Wire } from "./wire.ts";

interface WireTool {
  type: string;
  name?: string;
  description?: string;
  parameters?: unknown;
  format?: unknown;
  defer_loading?: boolean;
  /** The members of a namespace. */
  tools?: WireTool[];
}

export type Item =
  | { type?: "message"; role: string; content: Content }
  | { type: "additional_tools"; tools: WireTool[] }
  | { type: "reasoning"; id?: string; summary: { text: string }[]; encrypted_content?: string | null }
  | { type: "function_call"; call_id: string; name: string; namespace?: string; arguments: string }
  | { type: "custom_tool_call"; call_id: string; name: string; input: string }
  | { type: "function_call_output" | "custom_tool_call_output"; call_id: string; output: Content };

interface Body extends CommonBody {
  input: string | Item[];
  instructions?: string;
  tools?: WireTool[];
  reasoning?: { effort?: string };
  store?: boolean;
  previous_response_id?: string;
}

export const responses: Wire<Body> = {
  cache: "automatic",
  thinking: "signed",
  resultsFirst: false,
  callPrefix: "call_",
  answerPrefix: "resp_",
  wording: {
    unanswered: ([id]) => `No tool output found for function call ${id}.`,
    unexpectedResult: (id) => `No tool call found for function call output with call_id ${id}.`,
    overflow: () =>
      "Your input exceeds the context window of this model. Please adjust your input and try again.",
  },

  read(body, { stored }) {
    demand(body.input !== undefined, "Missing required parameter: 'input'.");
    const previous = body.previous_response_id;
    demand(!previous || stored.has(previous), `Previous response with id '${previous}' not found.`);
    const messages = [...(stored.get(previous ?? "") ?? [])];
    const tools = readTools(body.tools ?? []);
    checkDeferred(body, tools);
    const items = typeof body.input === "string" ? [{ role: "user", content: body.input }] : body.input;
    for (const [at, item] of (items as Item[]).entries()) {
      if (item.type === "additional_tools") {
        const added = readTools(item.tools);
        // Tools that arrive later take their place in the history, and leave the prefix before them alone.
        tools.push(
          ...added.map((tool) => (messages.length > 0 ? { ...tool, deferred: true, inHistory: true } : tool)),
        );
        if (messages.length === 0) continue;
        demand(defersTools(body.model), `Item 'additional_tools' is not supported with ${body.model}.`);
      }
      if (item.type === "function_call")
        demand(
          item.namespace || !tools.find(({ name }) => name === item.name)?.namespace,
          `Missing namespace for function_call '${item.name}'. It does not exist in the default namespace.`,
        );
      append(messages, roleOf(item), readItem(item));
      const next = items[at + 1] as Item | undefined;
      demand(
        item.type !== "reasoning" || (next && roleOf(next) === "assistant"),
        `Item ${at} of type 'reasoning' was provided without its required following item.`,
      );
    }
    return {
      protocol: "responses",
      model: body.model,
      stream: body.stream === true,
      tools,
      system: isBoundGpt(body.model) ? [] : readContent(body.instructions),
      ...(isBoundGpt(body.model) && { trailing: readContent(body.instructions) }),
      messages,
      thinking: !!body.reasoning && body.reasoning.effort !== "none",
      toolChoice: body.tool_choice,
      retentionMs: retentionOf(body),
      cacheKey: body.prompt_cache_key,
      isRenewal: body.prompt_cache_options?.prewarm === true,
    };
  },

  stores: (body) => body.store !== false,
  whole,

  events(answer) {
    const opening = { response: { ...whole(answer), status: "in_progress", output: [], usage: null } };
    return [
      typed("response.created", opening),
      typed("response.in_progress", opening),
      ...answer.parts.flatMap((part, index) => itemEvents(part, index, answer.id)),
      typed(answer.stop === "length" ? "response.incomplete" : "response.completed", {
        response: whole(answer),
      }),
    ].map(({ name, data }, sequence_number) => ({ name, data: { ...(data as object), sequence_number } }));
  },

  count: (tokens) => ({ object: "response.input_tokens", input_tokens: tokens }),
  error: errorOf,
  errorEvent: ({ message }) =>
    typed("response.failed", { response: { status: "failed", error: { code: "server_error", message } } }),
};

function checkDeferred({ model, tools: declared = [] }: Body, tools: Tool[]): void {
  for (const { namespace } of tools) {
    if (!namespace) continue;
    demand(defersTools(model), `Parameter 'defer_loading' is not supported with ${model}.`);
    demand(
      declared.some(({ type }) => type === "tool_search"),
      "Deferred tools require tools.tool_search.",
    );
    demand(
      !RESERVED_NAMESPACES.includes(namespace),
      `Function '${namespace}.${namespace}' is not allowed in reserved namespace '${namespace}'.`,
    );
  }
}

function readTools(tools: WireTool[], isTopLevel = true): Tool[] {
  return tools.flatMap((tool) => {
    if (tool.tools) return readTools(tool.tools, false);
    demand(tool.type !== "function" || tool.name, "Missing required parameter: 'tools[].name'.");
    return {
      name: tool.name ?? tool.type,
      description: tool.description,
      schema: tool.parameters ?? tool.format,
      custom: tool.type === "custom",
      deferred: tool.defer_loading,
      ...(isTopLevel && tool.defer_loading && { namespace: tool.name }),
    };
  });
}

function roleOf(item: Item): Message["role"] {
  if (item.type === "additional_tools") return "system";
  if ("role" in item) return item.role === "user" || item.role === "assistant" ? item.role : "system";
  const isProviders = /^(?:reasoning|program|mcp_list_tools|clock_call)|_call$/.test(item.type);
  return isProviders || ("execution" in item && item.execution === "server") ? "assistant" : "user";
}

export function readItem(item: Item): Part[] {
  switch (item.type) {
    case undefined:
    case "message":
      return readContent(item.content);
    case "reasoning": {
      const text = item.summary.map((part) => part.text).join("");
      return [{ type: "thinking", id: item.id, text, signature: item.encrypted_content ?? "" }];
    }
    case "function_call":
      demand(typeof item.arguments === "string", "Invalid type for 'arguments': expected a string.");
      return [
        {
          type: "call",
          id: item.call_id,
          name: item.name,
          input: parseArguments(item.arguments),
          ...(item.namespace && { namespace: item.namespace }),
        },
      ];
    case "custom_tool_call":
      return [{ type: "call", id: item.call_id, name: item.name, input: item.input }];
    case "function_call_output":
    case "custom_tool_call_output":
      return [resultOf(item.call_id, readContent(item.output))];
    default:
      return [{ type: "opaque", block: item }];
  }
}

/** An item of the assistant's, as it is both output and sent back. */
export function writeItem(part: Part): object {
  switch (part.type) {
    case "text":
      return { type: "message", role: "assistant", content: [outputText(part.text)] };
    case "thinking": {
      const summary = part.text ? [{ type: "summary_text", text: part.text }] : [];
      return { type: "reasoning", id: part.id, summary, encrypted_content: part.signature };
    }
    case "call": {
      const call = { call_id: part.id, name: part.name, namespace: part.namespace };
      return typeof part.input === "string"
        ? { type: "custom_tool_call", ...call, input: part.input }
        : { type: "function_call", ...call, arguments: JSON.stringify(part.input) };
    }
    default:
      return (part as { block: object }).block;
  }
}

function outputText(text: string): object {
  return { type: "output_text", text, annotations: [] };
}

function outputItem(part: Part, index: number, answerId: string): { id: string } {
  const prefix = part.type === "thinking" ? "rs" : part.type === "call" ? "fc" : "msg";
  const status = part.type === "thinking" ? {} : { status: "completed" };
  return { ...writeItem(part), ...status, id: `${answerId.replace("resp", prefix)}_${index}` };
}

function whole({ id, model, parts, stop, usage, dropped }: Answer): object {
  return {
    id,
    object: "response",
    created_at: CREATED,
    model,
    status: stop === "length" ? "incomplete" : "completed",
    error: null,
    incomplete_details: stop === "length" ? { reason: "max_output_tokens" } : null,
    ...(dropped && {
      input_transformations: dropped.map(({ id }) => ({
        id,
        type: "reasoning",
        action: "removed",
        reason: "prefix_mismatch",
      })),
    }),
    output: parts.map((part, index) => outputItem(part, index, id)),
    usage: {
      input_tokens: promptTokens(usage),
      input_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite },
      output_tokens: usage.output,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: promptTokens(usage) + usage.output,
    },
  };
}

function itemEvents(part: Part, output_index: number, answerId: string): WireEvent[] {
  const item = outputItem(part, output_index, answerId);
  const event = (name: string, fields: object): WireEvent =>
    typed(`response.${name}`, { item_id: item.id, output_index, ...fields });
  const grow = (name: string, field: string, text: string, place: object = {}): WireEvent[] => [
    ...deltas(text).map((delta) => event(`${name}.delta`, { ...place, delta })),
    event(`${name}.done`, { ...place, [field]: text }),
  ];
  const around = (empty: object, inner: WireEvent[]): WireEvent[] => [
    typed("response.output_item.added", { output_index, item: { ...item, status: "in_progress", ...empty } }),
    ...inner,
    typed("response.output_item.done", { output_index, item }),
  ];
  if (part.type === "text") {
    const place = { content_index: 0 };
    return around({ content: [] }, [
      event("content_part.added", { ...place, part: outputText("") }),
      ...grow("output_text", "text", part.text, place),
      event("content_part.done", { ...place, part: outputText(part.text) }),
    ]);
  }
  if (part.type === "thinking") {
    const place = { summary_index: 0 };
    const summary = [
      event("reasoning_summary_part.added", { ...place, part: { type: "summary_text", text: "" } }),
      ...grow("reasoning_summary_text", "text", part.text, place),
      event("reasoning_summary_part.done", { ...place, part: { type: "summary_text", text: part.text } }),
    ];
    return around({ summary: [], encrypted_content: null }, part.text ? summary : []);
  }
  if (part.type !== "call") return around({}, []);
  return typeof part.input === "string"
    ? around({ input: "" }, grow("custom_tool_call_input", "input", part.input))
    : around({ arguments: "" }, grow("function_call_arguments", "arguments", JSON.stringify(part.input)));
}

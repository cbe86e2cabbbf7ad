import { isDeepStrictEqual } from "node:util";
import { DEFAULT_MODELS } from "../models.ts";
import { type Message, type Tool, textOf } from "../shape.ts";
import { type Item, readItem, writeItem } from "../wire/responses.ts";
import { ANY_OBJECT, bearer, type CacheDetails, type Client, ensure, splitUsage } from "./client.ts";

interface Whole {
  id: string;
  model: string;
  status: string;
  output: Item[];
  usage: { input_tokens: number; output_tokens: number; input_tokens_details?: CacheDetails };
}

interface StreamEvent {
  type: string;
  sequence_number: number;
  output_index?: number;
  item: Item;
  response: Whole;
}

const ENDINGS = ["response.completed", "response.incomplete"];

export const responses: Client<Whole> = {
  model: DEFAULT_MODELS.gpt,
  path: () => "/v1/responses",
  headers: bearer,

  write({ model, stream, thinking, tools, system, messages }, { codex }) {
    const settings = {
      model,
      store: false,
      ...(stream && { stream }),
      ...(thinking && { reasoning: { effort: "medium" }, include: ["reasoning.encrypted_content"] }),
    };
    const declared = tools.map(writeTool);
    if (codex) {
      const opening = { type: "additional_tools", role: "developer", tools: declared };
      return {
        ...settings,
        input: [opening, ...writeInput([{ role: "system", parts: system }, ...messages])],
      };
    }
    return {
      ...settings,
      ...(system.length > 0 && { instructions: textOf(system) }),
      ...(tools.length > 0 && { tools: declared }),
      input: writeInput(messages),
    };
  },

  assemble(wire) {
    const events = wire.map(({ data }) => data as StreamEvent);
    const last = events.at(-1);
    ensure(events[0]?.type === "response.created", "it does not open with response.created");
    ensure(
      last && events.find(({ type }) => ENDINGS.includes(type)) === last,
      "it does not end exactly once",
    );
    const output: Item[] = [];
    for (const [at, event] of events.entries()) {
      ensure(at === 0 || event.type !== "response.created", "a second response.created");
      ensure(event.sequence_number > (events[at - 1]?.sequence_number ?? -1), "sequence numbers do not rise");
      ensure(
        (event.output_index ?? output.length) === output.length,
        `item ${event.output_index} is out of order`,
      );
      if (event.type === "response.output_item.done") output.push(event.item);
    }
    ensure(isDeepStrictEqual(output, last.response.output), "the final output is not what was streamed");
    return last.response;
  },

  read({ id, model, status, output, usage }) {
    const parts = output.flatMap(readItem);
    return {
      id,
      model,
      parts,
      stop: status === "incomplete" ? "length" : parts.some(({ type }) => type === "call") ? "calls" : "end",
      usage: splitUsage(usage.input_tokens, usage.output_tokens, usage.input_tokens_details),
    };
  },
};

function writeTool({ name, description, schema, custom }: Tool): object {
  if (custom) return { type: "custom", name, description };
  return { type: "function", name, description, parameters: schema ?? ANY_OBJECT };
}

function writeInput(messages: Message[]): object[] {
  const custom = new Set<string>();
  const inputText = (text: string): object => ({ type: "input_text", text });
  return messages.flatMap(({ role, parts }) =>
    parts.map((part) => {
      if (part.type === "call" && typeof part.input === "string") custom.add(part.id);
      if (part.type === "text" && role !== "assistant") {
        return {
          type: "message",
          role: role === "system" ? "developer" : role,
          content: [inputText(part.text)],
        };
      }
      if (part.type !== "result") return writeItem(part);
      if (!custom.has(part.id)) {
        const output = part.attachments ? [inputText(part.text), ...part.attachments] : part.text;
        return { type: "function_call_output", call_id: part.id, output };
      }
      // Codex sends its header as a part of its own.
      const [, header, rest = part.text] =
        /^(Script \w+\nWall time.*\nOutput:\n)([\s\S]*)$/.exec(part.text) ?? [];
      const output = [...(header ? [inputText(header)] : []), inputText(rest), ...(part.attachments ?? [])];
      return { type: "custom_tool_call_output", call_id: part.id, output };
    }),
  );
}

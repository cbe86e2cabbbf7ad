// The providers' rules on tools that are left out of the prompt until something loads them.
import { demand } from "./rejection.ts";
import { type Message, type Prompt, partsOf, type Tool } from "./shape.ts";

/** A deferred function is given a namespace of its own name, and OpenAI keeps these for itself. */
export const RESERVED_NAMESPACES = ["terminal"];

/** Claude reads a tool's definition at the place where a result refers to it. */
export function expandReferences(messages: Message[], tools: Tool[]): void {
  for (const result of messages.flatMap(({ parts }) => partsOf(parts, "result"))) {
    const blocks = (result.attachments ?? []) as { type?: string; tool_name?: string }[];
    const references = blocks.filter(({ type }) => type === "tool_reference");
    if (references.length === 0) continue;
    demand(
      references.length === blocks.length && result.text === "",
      "Tool definitions/code execution functions cannot be mixed with other content",
    );
    result.loads = references.map(({ tool_name }) => {
      const tool = tools.find(({ name }) => name === tool_name);
      demand(tool, `Tool reference '${tool_name}' not found in available tools`);
      return tool;
    });
  }
}

/** The tools whose definitions the model has read. */
export function loadedTools({ tools, messages }: Prompt): Tool[] {
  const loaded = messages.flatMap(({ parts }) =>
    partsOf(parts, "result").flatMap(({ loads }) => loads ?? []),
  );
  return tools.filter((tool) => !tool.deferred || tool.inHistory || loaded.includes(tool));
}

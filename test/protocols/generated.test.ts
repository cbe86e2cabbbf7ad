import { expect, it } from "vitest";
import { generatedIn } from "../../src/protocols/generated.ts";

const block = (delta) => ({ type: "content_block_delta", index: 0, delta });
const choice = (delta) => ({ id: "chat_1", choices: [{ delta }] });

it.each([
  [
    "anthropic",
    block({ type: "thinking_delta", thinking: "Think. " }),
    block({ type: "signature_delta", signature: "c2ln" }),
    block({ type: "input_json_delta", partial_json: '{"path' }),
  ],
  [
    "chat",
    choice({ role: "assistant", reasoning: "Think. ", reasoning_details: [{ text: "Think. " }] }),
    choice({ tool_calls: [{ id: "call_1", function: { name: "read", arguments: '{"path' } }] }),
  ],
  [
    "responses",
    { type: "response.reasoning_summary_text.delta", delta: "Think. " },
    { type: "response.reasoning_summary_text.done", text: "Think. " },
    { type: "response.function_call_arguments.delta", delta: '{"path' },
  ],
  [
    "gemini",
    { candidates: [{ content: { parts: [{ thought: true, text: "Think. " }, { text: '{"path' }] } }] },
  ],
  [
    "converse",
    { delta: { reasoningContent: { text: "Think. " } } },
    { delta: { toolUse: { input: '{"path' } } },
  ],
])("counts thinking and unfinished arguments once, and no signature (%s)", (_, ...events) => {
  expect(generatedIn([...events.map((event) => JSON.stringify(event)), "[DONE]"])).toBe('Think. {"path');
});

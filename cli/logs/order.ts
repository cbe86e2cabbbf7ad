import type { Block, CallBlock, Message } from "./types.ts";

/**
 * Makes a history that a provider would take. Logs split a turn over many records, and an
 * interruption or a damaged line leaves a call without its result, or a result without its call.
 */
export function putInOrder(records: Message[]): Message[] {
  const turns = joinRoles(records);
  const usedIds = new Set<string>();
  const paired = new Set<Block>();
  for (const [index, turn] of turns.entries()) {
    const waiting = new Map<string, CallBlock[]>();
    if (turn.role !== "assistant") continue;
    for (const block of turn.content)
      if (block.type === "tool_use") waiting.set(block.id, [...(waiting.get(block.id) ?? []), block]);
    for (const block of turns[index + 1]?.content ?? []) {
      if (block.type !== "tool_result") continue;
      const call = waiting.get(block.tool_use_id)?.shift();
      if (!call) continue;
      while (!call.id || usedIds.has(call.id)) call.id += `_${usedIds.size}`;
      usedIds.add(call.id);
      block.tool_use_id = call.id;
      paired.add(call).add(block);
    }
  }

  const messages = joinRoles(
    turns.map((turn) => ({
      ...turn,
      content: turn.content.filter((block) => block.type === "text" || paired.has(block)),
    })),
  );
  for (const { content } of messages)
    content.sort((a, b) => Number(b.type === "tool_result") - Number(a.type === "tool_result"));
  if (messages[0]?.role === "assistant")
    messages.unshift({ role: "user", content: [{ type: "text", text: "(The opening is not in the log.)" }] });
  return messages;
}

/** A joined turn has its last record's time, which is when the other side could go on. */
function joinRoles(messages: Message[]): Message[] {
  const joined: Message[] = [];
  for (const { role, content, at, model, promptTokens } of messages) {
    if (content.length === 0) continue;
    const last = joined.at(-1);
    const turn: Message = last?.role === role ? last : { role, content: [] };
    if (turn !== last) joined.push(turn);
    for (const block of content) turn.content.push(block);
    if (at !== undefined) turn.at = at;
    if (promptTokens) turn.promptTokens = promptTokens;
    if (model !== undefined && role === "assistant") turn.model = model;
  }
  return joined;
}

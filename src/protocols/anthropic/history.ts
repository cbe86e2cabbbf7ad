export interface Block {
  type?: string;
  name?: string;
  [field: string]: unknown;
}

/** A model that declined is not sent these again, and its calls get no results. */
const DECLINED = new Set<unknown>(["thinking", "redacted_thinking", "connector_text", "tool_use"]);

/** The blocks of a reply that the provider takes back in a later request. */
export function forHistory(blocks: Block[]): Block[] {
  // A `fallback` block marks where one model declined and another took over.
  const handover = blocks.findLastIndex(({ type }) => type === "fallback");
  const isUnanswered = ({ type, id }: Block): boolean =>
    type === "server_tool_use" && !blocks.some(({ tool_use_id }) => tool_use_id === id);
  return blocks.filter((block, index) => {
    if (index < handover && (DECLINED.has(block.type) || isUnanswered(block))) return false;
    return block.type !== "text" || Boolean(block.text);
  });
}

import { fieldsOf, stringOf, timeOf, totalOf } from "./fields.ts";
import type { Fields, Format, Message, PartialConversation } from "./types.ts";
import { fromMessage, holdsThinking } from "./wire.ts";

/** Where a record left its thread, so that a later record can continue from there. */
interface Place {
  thread: PartialConversation;
  length: number;
}

/**
 * Claude Code's records form a tree through `parentUuid`. A record with no parent starts a thread:
 * the session, a subagent, or what follows a compaction.
 */
export const claudeCode: Format = {
  recognises: (record) => (record.type === "user" || record.type === "assistant") && "message" in record,

  async *read(records) {
    const threads: PartialConversation[] = [];
    const places = new Map<unknown, Place>();
    const latest = new Map<boolean, PartialConversation>();
    const replies = new Map<unknown, Message>();

    for await (const record of records) {
      if (record.uuid !== undefined && places.has(record.uuid)) continue;
      const isSide = record.isSidechain === true;
      const parent = places.get(record.parentUuid);
      // A parent that is missing was on a damaged line, so the thread simply goes on.
      let thread = record.parentUuid === null ? undefined : (parent?.thread ?? latest.get(isSide));
      if (!thread) {
        thread = { client: "claude-code", messages: [] };
        threads.push(thread);
      }
      latest.set(isSide, thread);
      thread.cwd ??= stringOf(record.cwd);
      const { usage, content } = fieldsOf(record.message);
      thread.longCache ||= Number(fieldsOf(fieldsOf(usage).cache_creation).ephemeral_1h_input_tokens) > 0;
      thread.thinks ||= holdsThinking(content);

      const message = messageOf(record);
      if (message) {
        // A prompt that continues from before another prompt is a rewind, and replaces that branch.
        if (parent && isPrompt(message) && thread.messages.slice(parent.length).some(isPrompt))
          thread.messages.length = parent.length;
        // A reply takes one record a block, and a quick tool's result can come between two of them.
        const { id } = fieldsOf(record.message);
        const reply = replies.get(id);
        if (reply) reply.content = reply.content.concat(message.content);
        else thread.messages.push(message);
        if (!reply && id !== undefined) replies.set(id, message);
      }
      if (record.uuid !== undefined) places.set(record.uuid, { thread, length: thread.messages.length });
    }
    yield* threads;
  },
};

function messageOf(record: Fields): Message | undefined {
  const fields = fieldsOf(record.message);
  // The client writes API errors and the like as replies of this made-up model.
  if (fields.model === "<synthetic>") return undefined;
  const [message] = fromMessage({ role: record.type, content: fields.content });
  const usage = fieldsOf(fields.usage);
  const promptTokens = totalOf(
    usage.input_tokens,
    usage.cache_read_input_tokens,
    usage.cache_creation_input_tokens,
  );
  return message && { ...message, promptTokens, at: timeOf(record.timestamp), model: stringOf(fields.model) };
}

function isPrompt(message: Message): boolean {
  return message.role === "user" && message.content.every((block) => block.type === "text");
}

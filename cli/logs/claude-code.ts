import { anthropic } from "../../src/protocols/anthropic/index.ts";
import { promptTokensOf } from "../../src/tokens/usage.ts";
import { fieldsOf, isFields, stringOf, timeOf } from "./fields.ts";
import type { Fields, Format, Message, PartialConversation, PartialRequest } from "./types.ts";
import { holdsThinking, messagesOf, readWire, usageIn } from "./wire.ts";

/** One history, as its records arrive. */
class Thread {
  readonly draft: PartialConversation = { client: "claude-code", messages: [] };
  readonly #replies = new Map<unknown, Message>();
  readonly #requests = new Map<string, PartialRequest>();

  /** `from` is the number of messages that the thread had at the record's parent. */
  add(record: Fields, from = Infinity): void {
    const { draft } = this;
    draft.cwd ??= stringOf(record.cwd);
    const { id, model, content } = fieldsOf(record.message);
    // The client writes API errors and the like as replies of a made-up model.
    if ((record.type !== "user" && record.type !== "assistant") || model === "<synthetic>") return;
    const wire = readWire(anthropic, [{ role: record.type, content }]);
    draft.thinks ||= holdsThinking(wire);
    for (const read of messagesOf(wire)) {
      const message: Message = { ...read, at: timeOf(record.timestamp), model: stringOf(model) };
      if (message.role === "assistant") this.#bill(record, message);
      // A prompt that continues from before another prompt is a rewind, and replaces that branch.
      if (isPrompt(message) && draft.messages.slice(from).some(isPrompt)) draft.messages.length = from;
      // A reply takes one record a block, and a quick tool's result can come between two of them.
      const reply = this.#replies.get(id);
      if (reply) reply.content = reply.content.concat(message.content);
      else draft.messages.push(message);
      if (!reply && id !== undefined) this.#replies.set(id, message);
    }
  }

  /** Each record of a reply repeats its usage, with the output that had been counted by then. */
  #bill(record: Fields, reply: Message): void {
    const fields = fieldsOf(record.message);
    const usage = usageIn(anthropic, fields);
    const id = stringOf(fields.id ?? record.uuid);
    if (!usage) return;
    reply.promptTokens = promptTokensOf(usage);
    this.draft.longCache ||= usage.cacheWrite1h > 0;
    if (id === undefined) return;
    const before = this.draft.messages.at(-1);
    const at = (before?.role === "user" ? before.at : undefined) ?? reply.at;
    const request = this.#requests.get(id) ?? { id, at, model: reply.model, usage, blocks: [] };
    if (usage.output >= request.usage.output) request.usage = usage;
    request.blocks.push(...reply.content);
    this.#requests.set(id, request);
  }

  finish(): PartialConversation {
    return { ...this.draft, requests: [...this.#requests.values()] };
  }
}

/**
 * Some versions outline each subagent in its parent's log: a `progress` record for each call and each
 * result, and the usage of its last request beside the result that it hands back.
 */
class Subagents {
  readonly threads = new Map<unknown, Thread>();
  readonly #seen = new Set<unknown>();

  add({ type, data, toolUseResult, cwd, parentToolUseID }: Fields): void {
    const result = fieldsOf(toolUseResult);
    const finished = result.agentId === undefined ? undefined : this.threads.get(result.agentId);
    if (finished) finished.draft.closingUsage = usageIn(anthropic, { usage: result.usage });

    const { agentId = parentToolUseID, message: record } = fieldsOf(data);
    if (type !== "progress" || !isFields(record) || this.#seen.has(record.uuid)) return;
    if (record.uuid !== undefined) this.#seen.add(record.uuid);
    const thread = this.threads.get(agentId) ?? new Thread();
    this.threads.set(agentId, thread);
    Object.assign(thread.draft, { isOutline: true, isOver: true });
    thread.add({ cwd, ...record });
  }
}

/** Where a record left its thread, so that a later record can continue from there. */
interface Position {
  thread: Thread;
  length: number;
}

/**
 * Claude Code's records form a tree through `parentUuid`. A record with no parent starts a thread:
 * the session, a subagent, or what follows a compaction.
 */
export const claudeCode: Format = {
  recognises: (record) => (record.type === "user" || record.type === "assistant") && "message" in record,

  async *read(records) {
    const threads: Thread[] = [];
    const subagents = new Subagents();
    const positions = new Map<unknown, Position>();
    const latest = new Map<boolean, Thread>();

    for await (const record of records) {
      if (record.uuid !== undefined && positions.has(record.uuid)) continue;
      const isSide = record.isSidechain === true;
      const [parent, last] = [positions.get(record.parentUuid), latest.get(isSide)];
      if (last && record.subtype === "compact_boundary") last.draft.isOver = true;
      // A parent that is missing was on a damaged line, so the thread simply goes on.
      let thread = record.parentUuid === null ? undefined : (parent?.thread ?? last);
      if (!thread) {
        thread = new Thread();
        thread.draft.isOver = isSide;
        threads.push(thread);
      }
      latest.set(isSide, thread);
      thread.add(record, parent?.length);
      subagents.add(record);
      if (record.uuid !== undefined)
        positions.set(record.uuid, { thread, length: thread.draft.messages.length });
    }
    for (const thread of [...threads, ...subagents.threads.values()]) yield thread.finish();
  },
};

function isPrompt(message: Message): boolean {
  return message.role === "user" && message.content.every((block) => block.type === "text");
}

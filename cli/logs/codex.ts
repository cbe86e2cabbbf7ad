import { fieldsOf, partsOf, stringOf, textOf, timeOf } from "./fields.ts";
import type { Format, PartialConversation } from "./types.ts";
import { fromItem, instructionsIn } from "./wire.ts";

const KINDS: unknown[] = ["session_meta", "response_item", "turn_context", "message", "function_call"];

/**
 * A Codex rollout wraps each Responses item as `{ timestamp, type, payload }`; early ones hold bare
 * items. Its `event_msg` records repeat the same content for the screen, and are passed over.
 */
export const codex: Format = {
  recognises: (record) => KINDS.includes(record.type),

  async *read(records) {
    let draft: PartialConversation = { client: "codex", messages: [] };
    for await (const record of records) {
      const payload = fieldsOf(record.payload ?? record);
      const at = timeOf(record.timestamp);
      if (record.type === "session_meta" || record.type === "turn_context") {
        draft.cwd ??= stringOf(payload.cwd);
        draft.model = stringOf(payload.model) ?? draft.model;
        draft.system ||= textOf(payload.base_instructions ?? payload.instructions);
      } else if (record.type === "compacted") {
        yield draft;
        const kept = partsOf(payload.replacement_history ?? { role: "user", content: payload.message });
        draft = { ...draft, messages: kept.flatMap(fromItem).map((message) => ({ ...message, at })) };
      } else if (record.type === "response_item" || record.payload === undefined) {
        if (draft.messages.length === 0)
          draft.system = [draft.system, ...instructionsIn([payload])].filter(Boolean).join("\n\n");
        for (const message of fromItem(payload)) draft.messages.push({ ...message, at, model: draft.model });
      }
    }
    yield draft;
  },
};

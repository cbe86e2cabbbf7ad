import { sliceWhole } from "../compress/text.ts";
import { type Conversation, partsOf } from "../protocols/shape.ts";
import { withoutReminders } from "./reminders.ts";

const TITLE_CHARS = 120;
/** Only this much of a text is read, however long the text that follows. */
const READ_CHARS = 2000;

/** What Codex and Gemini CLI put in the user's name before the user speaks. */
const CONTEXT = /^(?:<\w+_(?:context|instructions)>|# AGENTS\.md instructions\b)/;

/** The texts that open a conversation in the user's name, including those that the client added. */
export function openingTexts({ turns }: Conversation): string[] {
  const messages = turns.find(({ side }) => side === "client")?.messages ?? [];
  return messages
    .flatMap((message) => (message.role === "user" ? partsOf(message, "text") : []))
    .map(({ text }) => text.string() ?? "");
}

/** The start of the first thing that the user said, on one line. */
export function titleOf(conversation: Conversation): string | undefined {
  const said = openingTexts(conversation)
    .map((text) => withoutReminders(text).trim().slice(0, READ_CHARS))
    .find((text) => text && !CONTEXT.test(text))
    ?.replace(/[\s\p{Cc}]+/gu, " ");
  if (said === undefined || said.length <= TITLE_CHARS) return said?.toWellFormed();
  return `${sliceWhole(said, 0, TITLE_CHARS).trimEnd().toWellFormed()}…`;
}

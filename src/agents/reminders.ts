import { unwrap } from "../compress/wrappers.ts";

const isReminder = ({ text, isContent }: { text: string; isContent: boolean }): boolean =>
  !isContent && text.trimStart().startsWith("<system-reminder>");

/** A client's reminders are instructions that only happen to travel in a result or a message. */
export function remindersIn(text: string): string[] {
  return unwrap(text)
    .filter(isReminder)
    .map((part) => part.text.trim());
}

export function withoutReminders(text: string): string {
  return unwrap(text)
    .flatMap((part) => (isReminder(part) ? [] : part.text))
    .join("");
}

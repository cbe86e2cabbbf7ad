import {
  CONTINUATION,
  FAILED_TEST,
  isChatter,
  isSevere,
  partsOf,
  routineKindOf,
  SECTIONS,
  TRACEBACK,
} from "./kinds.ts";

/** Lines that stay or go together: a message with its trace, or a failing test with its report. */
export interface Entry {
  lines: string[];
  /** The job, container or task that printed it. */
  origin: string;
  /** The lines without their prefixes, joined. */
  message: string;
  isTimed: boolean;
  /** It stays, however often it is repeated. */
  isPinned: boolean;
}

/** A longer entry is judged line by line, so that the logging inside it can be thinned. */
const MAX_WHOLE_LINES = 40;
const PINNED_AT_EACH_END = 8;
/** Patterns see only this much of a line, which bounds their cost. */
export const MAX_JUDGED_CHARS = 1000;

const ANY_SECTION = new RegExp(SECTIONS.map(([start]) => start.source).join("|"));

function sectionEnd(messages: readonly string[], start: number, head: string): number | undefined {
  if (!ANY_SECTION.test(head)) return undefined;
  const after = SECTIONS.find(([first]) => first.test(head))?.[1];
  let end = start + 1;
  while (end < messages.length && !after?.test(messages[end] as string)) end++;
  return end;
}

function indentedEnd(messages: readonly string[], start: number): number {
  const depth = (messages[start] as string).search(/\S/);
  let end = start + 1;
  if (depth < 0) return end;
  for (let at = end; at < messages.length; at++) {
    const message = messages[at] as string;
    const indent = message.search(/\S/);
    if (indent < 0) continue;
    if (indent <= depth && !CONTINUATION.test(message)) break;
    end = at + 1;
  }
  // Python names the exception after its frames.
  return TRACEBACK.test(messages[start] as string) ? Math.min(end + 1, messages.length) : end;
}

export function entriesOf(lines: readonly string[]): Entry[] {
  const singles = lines.map((line): Entry => ({ lines: [line], ...partsOf(line), isPinned: false }));
  const messages = singles.map((single) => single.message);
  const entries: Entry[] = [];
  for (let start = 0, end = 0; start < lines.length; start = end) {
    const first = singles[start] as Entry;
    const head = first.message.slice(0, MAX_JUDGED_CHARS);
    const section = sectionEnd(messages, start, head);
    end = section ?? indentedEnd(messages, start);
    if (end === start + 1) {
      entries.push(first);
      continue;
    }
    const members = singles.slice(start, end);
    const judged = members.map((member) => member.message.slice(0, MAX_JUDGED_CHARS));
    const isFailure =
      section !== undefined || FAILED_TEST.test(head) || TRACEBACK.test(head) || isSevere(head);
    const routine = judged.map((message) => routineKindOf(message) !== undefined);
    if (members.length <= MAX_WHOLE_LINES && routine.filter(Boolean).length < 3) {
      entries.push({
        ...first,
        lines: lines.slice(start, end),
        message: messages.slice(start, end).join("\n"),
      });
      continue;
    }
    members.forEach((member, at) => {
      const isNearEnd = Math.min(at, members.length - 1 - at) < PINNED_AT_EACH_END;
      const isNoise =
        routine[at] ||
        (isChatter(member.lines[0]?.slice(0, MAX_JUDGED_CHARS) ?? "") && !(isFailure && isNearEnd));
      entries.push({ ...member, isPinned: !isNoise });
    });
  }
  return entries;
}

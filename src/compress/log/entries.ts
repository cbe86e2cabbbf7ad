import {
  ANY_SECTION,
  COMPARED,
  CONTINUATION,
  FAILED_TEST,
  isAssertion,
  isChatter,
  isEvidence,
  isSevere,
  MAX_JUDGED_CHARS,
  partsOf,
  routineKindOf,
  SECTIONS,
  TIME,
  TRACEBACK,
} from "./kinds.ts";

/** Lines that stay or go together: a message with its trace, or a failing test with its report. */
export interface Entry {
  lines: string[];
  /** The file, job, container or task that printed it. */
  origin: string;
  /** The lines without their prefixes, joined. */
  message: string;
  isTimed: boolean;
  /** It stays, however often it is repeated. */
  isPinned: boolean;
}

/** A report this short always stays whole. */
const MAX_WHOLE_LINES = 12;
const MIN_INNER_PASSES = 3;
const MIN_INNER_LOG_LINES = 2;
/** What `tail` and `head` print above each of several files. */
const FILE_HEADING = /^==> .{1,300} <==$/;

function sectionEnd(messages: readonly string[], start: number): number | undefined {
  const head = (messages[start] as string).slice(0, MAX_JUDGED_CHARS);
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
    // Vitest indents the start of a report under a rule, and not the rest of it.
    if (ANY_SECTION.test(message.slice(0, MAX_JUDGED_CHARS))) break;
    // tsc quotes the line at fault unindented, with its number, and underlines it.
    const isQuoted = indent <= depth && /^\d+ /.test(message) && /^ +~+$/.test(messages[at + 1] ?? "");
    if (indent <= depth && !isQuoted && !CONTINUATION.test(message)) break;
    end = at + 1;
  }
  // Python names the exception after its frames.
  return TRACEBACK.test(messages[start] as string) ? Math.min(end + 1, messages.length) : end;
}

/** A report that is mostly the program's own logging, or a list of passes, can be thinned inside. */
function isPadded(members: readonly Entry[]): boolean {
  const messages = members.map(({ message }) => message.slice(0, MAX_JUDGED_CHARS));
  if (messages.filter(routineKindOf).length >= MIN_INNER_PASSES) return true;
  if (members.length <= MAX_WHOLE_LINES) return false;
  const logged = members.filter(
    ({ isTimed }, at) => (isTimed && !members[0]?.isTimed) || TIME.test(messages[at] ?? ""),
  );
  return logged.length >= MIN_INNER_LOG_LINES;
}

/** Splits a padded report. All but its passes and its logging is pinned, as is whatever an assertion quotes. */
function pinnedApart(members: readonly Entry[]): Entry[] {
  const entries: Entry[] = [];
  let quotedBelow = Number.POSITIVE_INFINITY;
  let loggedAt = Number.POSITIVE_INFINITY;
  members.forEach((member, at) => {
    const message = member.message.slice(0, MAX_JUDGED_CHARS);
    const depth = message.search(/\S/);
    const last = entries.at(-1);
    if (depth >= 0 && depth <= quotedBelow)
      quotedBelow = isAssertion(message) ? depth : Number.POSITIVE_INFINITY;
    const isRoutine = routineKindOf(message) !== undefined;
    // Rust and others give a panic's message on the line after it.
    const isMessage = at > 0 && isSevere(members[at - 1]?.message.slice(0, MAX_JUDGED_CHARS) ?? "");
    const isFree = at > 0 && !isMessage && quotedBelow === Number.POSITIVE_INFINITY && !isEvidence(message);
    const isLogged = isFree && ((member.isTimed && !members[0]?.isTimed) || isChatter(message));
    if (last && isFree && !isLogged && !isRoutine && depth > loggedAt) {
      last.lines.push(...member.lines);
      last.message += `\n${member.message}`;
      return;
    }
    entries.push({ ...member, isPinned: !isLogged && !isRoutine });
    loggedAt = isLogged ? depth : Number.POSITIVE_INFINITY;
  });
  return entries;
}

export function entriesOf(lines: readonly string[]): Entry[] {
  let file = "";
  const singles = lines.map((line): Entry => {
    if (FILE_HEADING.test(line)) file = line;
    const { origin, isTimed, message } = partsOf(line);
    return { lines: [line], origin: file + origin, isTimed, message, isPinned: false };
  });
  const messages = singles.map((single) => single.message);
  const entries: Entry[] = [];
  let followsFailure = false;
  let isComparing = false;
  for (let start = 0, end = 0; start < lines.length; start = end) {
    const first = singles[start] as Entry;
    end = sectionEnd(messages, start) ?? indentedEnd(messages, start);
    // Some runners print the message unindented, on the line after the test's name.
    const isMessage = followsFailure && !routineKindOf(first.message.slice(0, MAX_JUDGED_CHARS));
    followsFailure =
      end === start + 1 && !first.isTimed && FAILED_TEST.test(first.message.slice(0, MAX_JUDGED_CHARS));
    if (first.message)
      isComparing =
        !first.isTimed && (COMPARED.test(first.message) || (isComparing && /^[-+?@]/.test(first.message)));
    first.isPinned = isMessage || isComparing;
    if (end === start + 1) {
      entries.push(first);
      continue;
    }
    const members = singles.slice(start, end);
    if (isPadded(members)) for (const entry of pinnedApart(members)) entries.push(entry);
    else
      entries.push({
        ...first,
        lines: lines.slice(start, end),
        message: messages.slice(start, end).join("\n"),
      });
  }
  return entries;
}

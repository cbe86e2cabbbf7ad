/** A stretch of a result. Wrappers are forwarded exactly; content goes to the compressors. */
export interface Part {
  text: string;
  isContent: boolean;
}

const REMINDER_OPEN = "<system-reminder>";
const REMINDER_CLOSE = "</system-reminder>";

/** Lines that clients put around a command's output. */
const STATUS_LINE = new RegExp(
  `^(?:${[
    "(?:Command|Chunk ID|Wall time|Original token count|Total output lines|Directory|Signal|Process Group PGID): .*",
    "(?:Error: )?Exit [Cc]ode:? -?\\d+",
    "Process (?:exited with code|running with session ID) -?\\d+",
    "Command exited with code -?\\d+",
    "(?:Output|OBSERVATION|[Ss]td(?:out|err)|STD(?:OUT|ERR)):",
    "</?(?:output|stdout|stderr)>",
    "<(?:returncode|exit_code)>-?\\d+</\\w+>",
    "\\[(?:The command|Command|Current working directory|Python interpreter)\\b.*\\]",
    "Shell cwd was reset to .*",
  ].join("|")})\\r?\\n?$`,
);
const INLINE_LABEL = "Observation: ";
const MAX_STATUS_LINES = 12;

function aroundStatus(text: string): Part[] {
  let start = text.startsWith("\uFEFF") ? 1 : 0;
  for (let i = 0; i < MAX_STATUS_LINES; i++) {
    const next = text.indexOf("\n", start) + 1;
    if (!next || !STATUS_LINE.test(text.slice(start, next))) break;
    start = next;
  }
  if (text.startsWith(INLINE_LABEL, start)) start += INLINE_LABEL.length;
  let end = text.length;
  for (let i = 0; i < MAX_STATUS_LINES; i++) {
    const previous = text.lastIndexOf("\n", end - 2) + 1;
    if (previous <= start || !STATUS_LINE.test(text.slice(previous, end))) break;
    end = previous;
  }
  return [
    { text: text.slice(0, start), isContent: false },
    { text: text.slice(start, end), isContent: true },
    { text: text.slice(end), isContent: false },
  ];
}

/** Where the reminder that opens at `open` starts and ends. */
function reminderAt(text: string, open: number): [start: number, end: number] {
  const close = text.indexOf(REMINDER_CLOSE, open);
  if (close < 0) return [open, text.length];
  const end = close + REMINDER_CLOSE.length;
  const rest = text.slice(end, text.indexOf("\n", end) + 1 || text.length);
  if (!rest.trim()) return [open, end];
  // In the middle of a line it is inside a string, and the halves of that line would be misread.
  const opensAnother = rest.lastIndexOf(REMINDER_OPEN) > rest.lastIndexOf(REMINDER_CLOSE);
  return [text.lastIndexOf("\n", open) + 1, opensAnother ? text.length : end + rest.length];
}

/** Sets apart a client's reminders and status lines. The parts join up to the text. */
export function unwrap(text: string): Part[] {
  const parts: Part[] = [];
  let done = 0;
  for (let open = text.indexOf(REMINDER_OPEN); open >= 0; open = text.indexOf(REMINDER_OPEN, done)) {
    const [start, end] = reminderAt(text, open);
    parts.push(...aroundStatus(text.slice(done, start)), { text: text.slice(start, end), isContent: false });
    done = end;
  }
  parts.push(...aroundStatus(text.slice(done)));
  return parts.filter((part) => part.text);
}

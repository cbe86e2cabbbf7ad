import { Failure } from "../failure.ts";

const START = "<!-- trimtab:rules:start -->";
const END = "<!-- trimtab:rules:end -->";
const HEADING = "## Lessons from earlier sessions";
/** About 500 tokens, which every request of every agent pays for. */
export const MAX_BLOCK_BYTES = 2000;

export interface Change {
  /** Rules that belong in the block, the most worthwhile first. */
  add: string[];
  /** Wordings that no longer do. Other lines stay: a colleague may have approved them. */
  remove: string[];
}

export interface Edit {
  bytes: Buffer;
  /** The block's lines, each after " ", "-" or "+". Empty if nothing changes. */
  diff: string[];
  /** Rules that did not fit under the cap. */
  leftOut: string[];
}

/** Reads and writes a file as code units, so that no byte outside the block is ever decoded and changed. */
interface Codec {
  units: string;
  toBytes(units: string): Buffer;
  toUnits(text: string): string;
  toText(units: string): string;
}

function codecOf(file: Buffer): Codec {
  const mark = file.toString("hex", 0, 2);
  if ((mark === "fffe" || mark === "feff") && file.length % 2 === 0) {
    const turn = (bytes: Buffer): Buffer => (mark === "feff" ? Buffer.from(bytes).swap16() : bytes);
    const toBytes = (units: string): Buffer => turn(Buffer.from(units, "utf16le"));
    return { units: turn(file).toString("utf16le"), toBytes, toUnits: String, toText: String };
  }
  if (file.includes(0))
    throw new Failure("It is not a text file in UTF-8, or in UTF-16 with a byte order mark.");
  return {
    units: file.toString("latin1"),
    toBytes: (units) => Buffer.from(units, "latin1"),
    toUnits: (text) => Buffer.from(text).toString("latin1"),
    toText: (units) => Buffer.from(units, "latin1").toString(),
  };
}

/** Finds the block. Markers inside a code fence are someone's example, and do not count. */
function locate(units: string): { span?: { from: number; to: number }; isInFence: boolean } {
  const marks: { text: string; at: number }[] = [];
  let fence = "";
  for (const { 0: line, index } of units.matchAll(/[^\r\n]+/g)) {
    const text = line.replace(/^(?:\xef\xbb\xbf|\ufeff)/, "").trim();
    const ticks = /^(?:`{3,}(?=[^`]*$)|~{3,})/.exec(text)?.[0];
    if (fence && ticks === text && ticks.startsWith(fence)) fence = "";
    else if (fence) continue;
    else if (ticks) fence = ticks;
    else if (text === START || text === END) marks.push({ text, at: index + line.indexOf(text) });
  }
  const [start, end, ...more] = marks;
  if (!start) return { isInFence: fence !== "" };
  if (start.text !== START || end?.text !== END || more.length > 0)
    throw new Failure(`It must hold one line ${START} and, after it, one line ${END}. Mend or remove them.`);
  return { span: { from: start.at, to: end.at + END.length }, isInFence: false };
}

/** Brings the marked block of an instruction file up to date, and leaves every other byte alone. */
export function editBlock(file: Buffer, { add, remove }: Change): Edit {
  const { units, toBytes, toUnits, toText } = codecOf(file);
  const { span, isInFence } = locate(units);
  const newline = /\r\n|\n|\r/.exec(units.slice(span?.from))?.[0] ?? "\n";
  // Each line keeps its own ending, since a file can mix them.
  const old = span ? units.slice(span.from, span.to).split(/(?<=\n|\r(?!\n))/) : [];
  const says = (line: string, rule: string): boolean => ruleIn(toText(line)) === ruleIn(`- ${rule}`);
  const isWithdrawn = (line: string): boolean =>
    remove.some((rule) => says(line, rule) && !add.includes(rule));
  const lines = span
    ? old.filter((line) => !isWithdrawn(line))
    : [START + newline, HEADING + newline, newline, END];

  const [added, leftOut]: [string[], string[]] = [[], []];
  for (const rule of new Set(add.filter((each) => !lines.some((line) => says(line, each))))) {
    const line = toUnits(`- ${rule}${newline}`);
    if (Buffer.byteLength(toText([...lines, ...added, line].join(""))) > MAX_BLOCK_BYTES) leftOut.push(rule);
    else added.push(line);
  }
  if (added.length === 0 && (!span || lines.length === old.length)) return { bytes: file, diff: [], leftOut };
  if (isInFence)
    throw new Failure("It ends inside a code fence, where rules would be read as code. Close the fence.");

  const block = lines.toSpliced(-1, 0, ...added).join("");
  const isBlank = /^(?:\xef\xbb\xbf|\ufeff)?$/.test(units) || units.endsWith(newline.repeat(2));
  const gap = isBlank ? "" : newline.repeat(/[\r\n]$/.test(units) ? 1 : 2);
  const edited = span
    ? units.slice(0, span.from) + block + units.slice(span.to)
    : units + gap + block + newline;

  const kept = span
    ? old.map((line) => (isWithdrawn(line) ? "-" : " ") + line)
    : lines.map((line) => `+${line}`);
  const diff = kept.toSpliced(-1, 0, ...added.map((line) => `+${line}`));
  return { bytes: toBytes(edited), diff: diff.map((line) => toText(line).replace(/[\r\n]+$/, "")), leftOut };
}

/** A line without what an editor or a formatter may have changed: its bullet, spacing and normal form. */
function ruleIn(line: string): string {
  return line
    .normalize()
    .replace(/\s+/g, " ")
    .trim()
    .replace(/^[*+] /, "- ");
}

// o200k's splitting expression, written out by hand over UTF-8 bytes. The expression itself is
// several times slower, and makes a string of every word.

const UPPER = 1;
const LOWER = 2;
const DIGIT = 4;
const SPACE = 8;
const NEWLINE = 16;
const SYMBOL = 32;
const LETTER = UPPER | LOWER;

const KINDS: [RegExp, number][] = [
  [/[\p{Lu}\p{Lt}]/u, UPPER],
  [/\p{Ll}/u, LOWER],
  [/[\p{Lm}\p{Lo}]/u, LETTER],
  [/\p{M}/u, LETTER | SYMBOL],
  [/\p{N}/u, DIGIT],
  [/[\r\n]/, SPACE | NEWLINE],
  [/\s/, SPACE],
];

let kindByCodePoint: Uint8Array | undefined;

function learnKind(known: Uint8Array, codePoint: number): number {
  const character = String.fromCodePoint(codePoint);
  const kind = KINDS.find(([pattern]) => pattern.test(character))?.[1] ?? SYMBOL;
  known[codePoint] = kind;
  return kind;
}

function widthOf(lead: number): number {
  return lead < 0x80 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
}

/** Gives every byte the kind of its character, and the place after the last byte no kind, which ends any run. */
export function classify(bytes: Uint8Array, length: number, kinds: Uint8Array): void {
  kindByCodePoint ??= new Uint8Array(0x110000);
  const known = kindByCodePoint;
  for (let at = 0; at < length; ) {
    const lead = bytes[at] as number;
    if (lead < 0x80) {
      kinds[at++] = known[lead] || learnKind(known, lead);
      continue;
    }
    const end = at + widthOf(lead);
    let codePoint = lead & (0x7f >> (end - at));
    for (let next = at + 1; next < end; next++) codePoint = (codePoint << 6) | ((bytes[next] as number) & 63);
    const kind = known[codePoint] || learnKind(known, codePoint);
    while (at < end) kinds[at++] = kind;
  }
  kinds[length] = 0;
}

/** The start of the character that the byte belongs to. */
export function characterStart(bytes: Uint8Array, at: number): number {
  let start = at;
  while (((bytes[start] as number) & 0xc0) === 0x80) start--;
  return start;
}

function runEnd(kinds: Uint8Array, start: number, kind: number): number {
  let end = start;
  while ((kinds[end] as number) & kind) end++;
  return end;
}

function contractionEnd(bytes: Uint8Array, kinds: Uint8Array, at: number): number {
  if (bytes[at] !== 0x27 || !kinds[at] || !kinds[at + 1]) return at;
  const letters = String.fromCharCode(bytes[at + 1] as number, kinds[at + 2] ? (bytes[at + 2] as number) : 0);
  const suffix = /^(?:[stmd]|re|ve|ll)/i.exec(letters);
  return suffix ? at + 1 + suffix[0].length : at;
}

function wordEnd(bytes: Uint8Array, kinds: Uint8Array, start: number): number {
  const capitalsEnd = runEnd(kinds, start, UPPER);
  let end = runEnd(kinds, capitalsEnd, LOWER);
  if (end === capitalsEnd) {
    // Letters without case count as both, so the word ends at the last of those, if it has any.
    while (end > start && !((kinds[end - 1] as number) & LOWER)) end--;
    if (end === start) end = capitalsEnd;
  }
  return contractionEnd(bytes, kinds, end);
}

function spaceEnd(bytes: Uint8Array, kinds: Uint8Array, start: number): number {
  const end = runEnd(kinds, start, SPACE);
  for (let at = end; at > start; at--) if ((kinds[at - 1] as number) & NEWLINE) return at;
  const last = characterStart(bytes, end - 1);
  return kinds[end] && last > start ? last : end;
}

/** Where the piece that begins at `start` ends. No token spans two pieces. */
export function pieceEnd(bytes: Uint8Array, kinds: Uint8Array, start: number): number {
  const kind = kinds[start] as number;
  if (kind & LETTER) return wordEnd(bytes, kinds, start);
  let end = start + widthOf(bytes[start] as number);
  if (kind & DIGIT) {
    if (kinds[end] === DIGIT) end += widthOf(bytes[end] as number);
    return kinds[end] === DIGIT ? end + widthOf(bytes[end] as number) : end;
  }
  const next = kinds[end] as number;
  if (next & LETTER && !(kind & NEWLINE)) return wordEnd(bytes, kinds, end);
  if (!(kind & SYMBOL || (bytes[start] === 0x20 && next & SYMBOL))) return spaceEnd(bytes, kinds, start);
  end = runEnd(kinds, end, SYMBOL);
  while ((kinds[end] as number) & NEWLINE || (kinds[end] && bytes[end] === 0x2f)) end++;
  return end;
}

/** Reads lossless views as a model is meant to, using nothing of the compressors. */

const REFERENCE =
  /^\[trimtab: (?:lines? (\d+)(?:-(\d+))?|(\d+) lines?) same as (?:lines? (\d+)(?:-\d+)? of|(at the start of)|after the line above in) (the new side of )?(?:the (\S+) of )?(?:this call|the (?:previous|(\d+)\w\w-last earlier) ([^`]+?)(?: `(.*)`)?)\]$/;
const GUTTER = /^ {0,8}L?(\d{1,7})(\t|→| ?\| ?|[:-])/;

/** A call as the model sees it, with its result as that was forwarded. The last one has no result yet. */
export interface Seen {
  name: string;
  input: unknown;
  result?: string;
}

const stringsIn = (value) =>
  typeof value === "string" ? [value] : Object.values(value ?? {}).flatMap((child) => stringsIn(child));
const squeezed = (text) => text.replaceAll("[", "(").replaceAll("]", ")").replace(/\s+/g, " ");

const isEditorVerb = (command) => /^(?:view|create|str_replace|insert|undo_edit)$/.test(command);
const toolOf = ({ name, input }) => (isEditorVerb(input?.command) ? `${name} ${input.command}` : name);

/** A label is the start of a command or a pattern, or the end of a path. */
function hasLabel({ input }: Seen, label: string | undefined): boolean {
  if (label === undefined) return true;
  const patched = /^\*\*\* (?:Add|Update) File: (.*)/m.exec(stringsIn(input)[0] ?? "")?.[1];
  if (patched && `/${patched}`.endsWith(`/${label}`)) return true;
  const { command, cmd, pattern, query } = input as Record<string, unknown>;
  const spelled = isEditorVerb(command) ? undefined : (command ?? cmd ?? pattern ?? query);
  const subject = stringsIn(typeof input === "string" ? input : spelled).at(-1);
  const isPath = (text) =>
    squeezed(`/${text.replaceAll("\\", "/")}`).endsWith(`/${label.replace(/^\//, "")}`);
  if (subject === undefined) return stringsIn(input).some(isPath);
  const forms = [subject, subject.replace(/^cd \S+ && /, "")].map(squeezed);
  return forms.some((form) => form === label || (label.endsWith("…") && form.startsWith(label.slice(0, -1))));
}

/** Lines with their printed numbers. A number counts as one only beside its neighbour. */
function numberedLines(text: string) {
  const lines = text.split(/\r?\n/);
  const numberAt = (at) => Number(GUTTER.exec(lines[at] ?? "")?.[1]);
  return lines.map((line, at) =>
    numberAt(at - 1) === numberAt(at) - 1 || numberAt(at + 1) === numberAt(at) + 1
      ? { number: numberAt(at), body: line.replace(GUTTER, "") }
      : { number: undefined, body: line },
  );
}

/** Follows each reference, and throws if it has more than one meaning. A line is numbered like its neighbour. */
export function decodeRepeats(view: string, calls: Seen[]): string {
  const lines: string[] = [];
  const shown = view.split("\n");
  for (const [index, line] of shown.entries()) {
    const match = REFERENCE.exec(line);
    if (!match) {
      lines.push(line);
      continue;
    }
    const [, first, last = first, count, printed, atStart, newSide, argument, rank = 1, tool, label] = match;
    const alike = calls.slice(0, -1).filter((call) => toolOf(call) === tool && hasLabel(call, label));
    const call = (tool ? alike.at(-Number(rank)) : calls.at(-1)) as Seen;
    const named = argument?.split(".").reduce((value, key) => value[key] ?? value, call.input as object);
    let source = numberedLines(String(named ?? call.result));
    if (newSide)
      source = source.flatMap(({ body }) =>
        /^[+ ]/.test(body) ? { number: undefined, body: body.slice(1) } : [],
      );

    const neighbour = lines.at(-1) ?? shown[index + 1] ?? "";
    const above = neighbour.replace(/\r$/, "").replace(first ? GUTTER : /^/, "");
    const starts = source.flatMap(({ number, body }, at) => {
      if (printed) return number === Number(printed) ? at : [];
      return (atStart ? at === 0 : body === above) ? at + (atStart ? 0 : 1) : [];
    });
    if (starts.length !== 1) throw new Error(`${line} has ${starts.length} meanings.`);
    const length = Number(count ?? Number(last) - Number(first) + 1);
    const [gutter = "", digits = ""] = (first && GUTTER.exec(neighbour)) || [];
    const [before = "", after = ""] = gutter.split(digits);
    source.slice(starts[0], starts[0] + length).forEach(({ body }, i) => {
      const number = `${before.trim()}${Number(first) + i}`.padStart(
        before.startsWith(" ") ? before.length + digits.length : 0,
      );
      lines.push((first ? number + after : "") + body + (neighbour.endsWith("\r") ? "\r" : ""));
    });
  }
  return lines.join("\n");
}

/** Writes out the starts of lines and the folder that notes have defined. */
export function decodePrefixes(view: string): string {
  let start: string | undefined;
  const lines = view.split("\n").flatMap((line) => {
    const defined = /^\[trimtab: from here on, » stands for\] (.*)$/s.exec(line)?.[1];
    start = defined ?? start;
    if (defined) return [];
    return start && line.startsWith("»") ? start + line.slice(1) : line;
  });
  const [, short, folder] = /^\[trimtab: (….) stands for (\S+)\]$/.exec(lines[0] ?? "") ?? [];
  return short
    ? lines
        .slice(1)
        .join("\n")
        .replaceAll(short, () => folder as string)
    : lines.join("\n");
}

function withRoot(view: string): string[] {
  const [note, root] = /^\[trimtab: …[\\/] stands for (\S+)\]\n/.exec(view) ?? [""];
  return view
    .slice(note.length)
    .split("\n")
    .map((line) => (root && /^…[\\/]/.test(line) ? root + line.slice(2) : line));
}

export function decodeHits(view: string): string {
  const lines: string[] = [];
  let path: string | undefined;
  const shown = withRoot(view);
  for (const [at, line] of shown.entries()) {
    if (path && /^(?:\d+[:-]|[:(])/.test(line))
      lines.push(path + (/^\d+([:-])/.exec(line)?.[1] ?? "") + line);
    else if (path && line === "" && at < shown.length - 1) path = undefined;
    else if (line === "--") lines.push(line);
    else {
      path = /^((?:[A-Z]:)?[^:]+):$/.exec(line)?.[1];
      if (!/^(?:\d+[:-]|[:(])/.test(shown[at + 1] ?? "")) path = undefined;
      if (!path) lines.push(line);
    }
  }
  return lines.join("\n");
}

export function decodeListing(view: string): string[] {
  return withRoot(view).flatMap((line) => {
    const [, folder, names] = /^(\S*\/): (.*)$/.exec(line) ?? [];
    return names ? names.split(" ").map((name) => folder + name) : [line];
  });
}

export function decodeRuns(view: string): string {
  const lines: string[] = [];
  for (const line of view.split("\n")) {
    const [, size = 1, copies] =
      /^\[trimtab: the (?:(\d+) )?lines? above (\d+) more times?\]$/.exec(line) ?? [];
    if (!copies) lines.push(line);
    for (let i = 0; i < Number(copies); i++) lines.push(...lines.slice(-Number(size)));
  }
  return lines.join("\n");
}

export function decodeDiff(view: string): string {
  return view.replace(
    /(?<!^diff --git .*\n|mode \d+\n)^index .*\n--- (.*)\n\+\+\+ (.*)$/gm,
    "diff --git $1 $2\n$&",
  );
}

/** The JSON that an opened envelope came from. */
export function decodeEnvelope(view: string): unknown {
  const [first = "", ...below] = view.split("\n");
  const pointer = '"[trimtab: text below, unescaped]"';
  if (first.includes(pointer))
    return JSON.parse(first.replaceAll(pointer, () => JSON.stringify(below.join("\n"))));
  const [envelope = "", ...rest] = view.split(/(?:^|\n)\[trimtab: (text a\d|a JSON string), unescaped\]\n/);
  if (!envelope) return rest[1];
  return JSON.parse(envelope, (_, value) => {
    const name = typeof value === "string" && /^\[trimtab: (.*)\]$/.exec(value)?.[1];
    return name ? rest[rest.indexOf(name) + 1] : value;
  });
}

export function decodeLongListing(view: string): string {
  const [note = "", usual] = /^\[trimtab: lines that start with a size are (.*)\]\n/m.exec(view) ?? [];
  return view.replace(note, "").replace(/^(?=\d)/gm, `${usual} `);
}

export function decodePassages(view: string): string {
  const pointer = /\[trimtab: the same passage as above, from "(.*?)…" to "…(.*?)"\]/;
  let text = view;
  for (let match = pointer.exec(text); match; match = pointer.exec(text)) {
    const [, opening = "", ending = ""] = match;
    const above = text.slice(0, match.index).replace(/\s+/g, " ");
    const start = above.indexOf(opening);
    text = text.replace(pointer, () =>
      above.slice(start, squeezed(above).indexOf(ending, start) + ending.length),
    );
  }
  return text;
}

export function decodeSnapshot(view: string): string {
  const note = /^\[trimtab: each node starts with its uid.*\n/;
  if (note.test(view))
    return view
      .replace(note, "")
      .replace(
        /^( *)(\d+_\d+ )("?)/gm,
        (_, indent, id, quote) => `${indent}uid=${id}${quote && 'StaticText "'}`,
      );
  return view
    .replace(/^( *)(.*) url=(\S+)$/gm, "$1$2\n$1  /url: $3")
    .replaceAll(" pointer]", "] [cursor=pointer]");
}

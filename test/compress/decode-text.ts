/** Reads lossless views as a model is meant to, using nothing of the compressors. */

const REFERENCE =
  /^\[trimtab: (?:lines? (\d+)(?:-\d+)?|\d+ lines?) same as (the new side of )?(output |input )?lines? (\d+)(?:-(\d+))? of (?:that call|.* \(call (\w+)\))\]$/;
const GUTTER = /^ *(\d+)([→\t])/;

/** `sources` maps a call's id to its text. A referenced line is numbered in the style of the line above it. */
export function decodeRepeats(view: string, sources: Record<string, string>): string {
  const lines: string[] = [];
  let call = "";
  for (const line of view.split("\n")) {
    const match = REFERENCE.exec(line);
    if (!match) {
      lines.push(line);
      continue;
    }
    const [, number, newSide, counted, first, last = first, id] = match;
    call = id ?? call;
    const all = (sources[call] ?? "").split(/\r?\n/);
    const start = counted ? Number(first) - 1 : all.findIndex((text) => GUTTER.exec(text)?.[1] === first);
    const found = all
      .slice(start, start + Number(last) - Number(first) + 1)
      .map((text) => text.replace(GUTTER, ""));
    const bodies = newSide ? found.filter((text) => /^[+ ]/.test(text)).map((text) => text.slice(1)) : found;
    const above = lines.at(-1) ?? "";
    const ending = above.endsWith("\r") ? "\r" : "";
    bodies.forEach((body, i) => {
      const gutter = number ? String(Number(number) + i).padStart(6) + GUTTER.exec(above)?.[2] : "";
      lines.push(gutter + body + ending);
    });
  }
  return lines.join("\n");
}

function withRoot(view: string): string[] {
  const [note, root] = /^\[trimtab: …\/ stands for (\S+)\]\n/.exec(view) ?? [""];
  return view
    .slice(note.length)
    .split("\n")
    .map((line) => (root && line.startsWith("…/") ? root + line.slice(2) : line));
}

export function decodeHits(view: string): string {
  const lines: string[] = [];
  let path: string | undefined;
  for (const line of withRoot(view)) {
    if (path && /^(?:\d+[:-]|[:(])/.test(line))
      lines.push(path + (/^\d+([:-])/.exec(line)?.[1] ?? "") + line);
    else if (path && line === "") path = undefined;
    else if (line === "--") lines.push(line);
    else {
      path = /^([^:]+\.\w+):$/.exec(line)?.[1];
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

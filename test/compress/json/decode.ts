// Reads a lossless JSON view back, by the notation in docs/compression.md and with none of the
// compressor's code.

const LITERAL = /^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|null|NaN|-?Infinity)/;
const STRING = /^"(?:[^"\\]|\\.)*"/s;

/** Numbers are compared by their spelling. */
class Literal {
  text: string;
  constructor(text) {
    this.text = text;
  }
}
class Hole extends Literal {}

const isRecord = (value) => typeof value === "object" && !Array.isArray(value) && !(value instanceof Literal);
const mapValues = (value, change) => {
  if (Array.isArray(value)) return value.map(change);
  return isRecord(value) ? new Map([...value].map(([key, child]) => [key, change(child)])) : value;
};

/** A string that holds a JSON object counts as that object, as it does in a view. */
function opened(value) {
  if (typeof value !== "string" || !value.startsWith('{"')) return mapValues(value, opened);
  try {
    return information(value);
  } catch {
    return value;
  }
}

/** What a JSON text says, in a form that compares equal whatever the white space and the order of keys. */
export function information(text) {
  return opened(
    JSON.parse(text, (_, value, { source }) => {
      if (typeof value === "string" || Array.isArray(value)) return value;
      return source === undefined ? new Map(Object.entries(value)) : new Literal(source);
    }),
  );
}

function fill(template, cellOf) {
  if (template instanceof Hole) return cellOf(template.text);
  if (typeof template !== "string") return mapValues(template, (child) => fill(child, cellOf));
  return template.replace(/\$\{(.*?)\}/g, (_, name) => cellOf(name).text ?? cellOf(name));
}

function assign(row, path, value) {
  const keys = path
    .match(/"(?:[^"\\]|\\.)*"|[^."]+/gs)
    .map((key) => (key[0] === '"' ? JSON.parse(key) : key));
  let parent = row;
  for (const key of keys.slice(0, -1)) parent = parent.get(key) ?? parent.set(key, new Map()).get(key);
  parent.set(keys.at(-1), value);
}

export function decode(view) {
  let rest = view.replace(/^\[trimtab: .*\n/, "");
  const take = (pattern) => {
    const match = pattern.exec(rest);
    rest = rest.slice(match?.[0].length ?? 0);
    return match;
  };

  function value() {
    const block = take(/^"""(.*?)"""/s);
    if (block) return block[1];
    if (rest[0] === '"') return JSON.parse(take(STRING)[0]);
    if (take(/^\$\{/)) return new Hole(take(/^((?:"(?:[^"\\]|\\.)*"|[^"}])*)\}/s)[1]);
    if (take(/^json\(/)) return [value(), take(/^\)/)][0];
    const opener = take(/^[[{]/)?.[0];
    if (!opener) return new Literal(take(LITERAL)[0]);
    const members = /^\d+ rows/.test(rest) ? table() : [];
    while (!take(/^\n?[\]}]/)) {
      take(/^\n?,/);
      members.push(opener === "{" ? [JSON.parse(take(STRING)[0]), take(/^:/) && value()] : value());
    }
    return opener === "{" ? new Map(members) : members;
  }

  function cell(aliases) {
    if (/^(?:["[{]|json\()/.test(rest)) return value();
    const [text] = take(/^[^\t\n]*/);
    if (text === "" || aliases.has(text)) return aliases.get(text);
    return LITERAL.exec(text)?.[0] === text ? new Literal(text) : text;
  }

  function table() {
    const count = Number(take(/^(\d+) (?:rows(?: before the text breaks off)?|documents)/)[1]);
    const listCount = take(/^ in (\d+) lists/)?.[1];
    const lists = listCount && Array.from({ length: Number(listCount) }, (): unknown[] => []);
    const shared = take(/^, each with /) ? value() : new Map();
    const aliases = new Map();
    while (/^\n\*\d+ = /.test(rest)) aliases.set(take(/^\n(\*\d+) = /)[1], cell(new Map()));
    const names = take(/^\n([^\n]*)/)[1]
      .split("\t")
      .filter(Boolean);
    const rows = Array.from({ length: count }, () => {
      take(/^\n/);
      const cells = new Map(
        names.map((name, at) => [name, at === 0 || take(/^\t/) ? cell(aliases) : undefined]),
      );
      const row = fill(shared, (name) => cells.get(name) ?? cells.get(`$${name}`));
      for (const [name, content] of cells) {
        if (content === undefined || name[0] === "$" || name === "(key)" || name === "(list)") continue;
        if (name !== "(other fields)") assign(row, name, content);
        else for (const [key, other] of content) row.set(key, other);
      }
      if (lists) lists[cells.get("(list)").text - 1]?.push(row);
      return cells.has("(key)") ? [cells.get("(key)"), row] : row;
    });
    return lists || rows;
  }

  const documents = /^\d+ documents/.test(rest) ? table() : [];
  while (take(/^\s*/) && rest) documents.push(value());
  return documents.map(opened);
}

/** The documents that a text starts with, what follows them, and the brackets that would close a cut one. */
function documentsOf(text) {
  const token = /\s*(?:[,:]\s*)?(?:([[{])|([\]}])|("(?:[^"\\\n]|\\.)*")|[-+.\w]+(?=[\s,\]}]))/y;
  const documents: string[] = [];
  const open: { closer: string; wantsKey: boolean }[] = [];
  let [start, end] = [0, 0];
  for (let match = token.exec(text); match; match = token.exec(text)) {
    const [whole, opener, closer, string] = match;
    const parent = open.at(-1);
    if (
      (!parent && !opener) ||
      (!opener && !closer && !string && !LITERAL.test(whole.replace(/^[\s,:]*/, "")))
    )
      break;
    const isKey = parent?.wantsKey && !closer;
    if (parent?.closer === "}" && !closer) parent.wantsKey = !isKey;
    if (opener) open.push({ closer: opener === "[" ? "]" : "}", wantsKey: opener === "{" });
    if (closer) open.pop();
    if (!isKey) end = token.lastIndex;
    if (open.length > 0) continue;
    documents.push(text.slice(start, end));
    start = end;
  }
  const closers = open
    .map(({ closer }) => closer)
    .reverse()
    .join("");
  return { documents, start, end, closers };
}

/** What a view says and what its original says, where the JSON may break off or have other text after it. */
export function decodeCut(view, text): [unknown, unknown] {
  const original = text.replace(/^\uFEFF/, "");
  const { documents, start, end, closers } = documentsOf(original);
  // A document that breaks off early is left as it is.
  const isLeft = !closers || view.endsWith(original.slice(start));
  const rest = original.slice(isLeft ? start : end);
  const all = isLeft ? documents : [...documents, original.slice(start, end) + closers];
  const head = view.slice(0, view.length - rest.length);
  return [
    [decode(isLeft ? head : head + closers), view.slice(head.length)],
    [all.map(information), rest],
  ];
}

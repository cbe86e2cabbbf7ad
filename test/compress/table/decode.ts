// Reads the lossless view of a table back, by the notation in docs/compression.md and with none of the
// compressor's code.

const HEADING = /^\[trimtab: (?:(\d+) rows)?( in columns and \d+ other lines?)?(?:, )?(tabs for padding)?\]$/;
const RULE = /^[-=+|: \u2500-\u257f]*[-=─━═]{3}[-=+|: \u2500-\u257f]*$/;
const BARS = /(?<!\\)[|│┃║]/g;

/** What a line of a padded table says, whatever its padding and bars. */
const wordsOf = (line) => line.replace(BARS, " ").trim().split(/\s+/).join(" ");

/** A text without its padding and rules, which is all that the view of a padded table keeps. */
export const unpadded = (text) =>
  text
    .split("\n")
    .filter((line) => !RULE.test(line))
    .map(wordsOf)
    .join("\n");

function cellsOf(record, separator, isPadded) {
  if (isPadded) return record.split("\t");
  const cell = new RegExp(`(?: *(?:"[^"]*")+)?[^${separator}]*`, "y");
  const cells: string[] = [];
  for (cell.lastIndex = 0; cell.lastIndex <= record.length; cell.lastIndex++)
    cells.push(cell.exec(record)?.[0] ?? "");
  return cells;
}

/** A view does not say where a constant column stood, so the original's header gives the order, and nothing else. */
function inOrder(names, constants, original, separator) {
  const plain = (text) => wordsOf(text.replaceAll(separator, " ").replaceAll('"', ""));
  const all = [...names, ...constants];
  const sorted = (text) => plain(text).split(" ").sort().join();
  const header = original.split("\n").find((line) => sorted(line) === sorted(all.join(" ")));
  if (header === undefined) throw new Error(`The original has no header with ${all}.`);
  const [order, left, stated] = [[] as string[], [...names], new Set<string>(constants)];
  for (let rest = `${plain(header)} `; left.length + stated.size > 0; ) {
    const fitting = [...left.slice(0, 1), ...stated].filter(
      (name) => !name || rest.startsWith(`${plain(name)} `),
    );
    const name = left[0] === "" ? "" : fitting.sort((a, b) => b.length - a.length)[0];
    if (!stated.delete(name)) left.shift();
    order.push(name);
    rest = rest.slice(name ? plain(name).length + 1 : 0);
  }
  return { order, header };
}

export function decodeTables(view, original) {
  const [lines, decoded] = [view.split("\n"), [] as string[]];
  while (lines.length) {
    const line = lines.shift();
    const [isHeading, count, others, isPadded] = HEADING.exec(line) ?? [];
    if (!isHeading) {
      decoded.push(line);
      continue;
    }
    const [constants, patterns, aliases] = [new Map(), new Map(), new Map()];
    for (; ; lines.shift()) {
      const [, name, value] = /^every row has (.*?) = (.*)$/.exec(lines[0]) ?? [];
      const [, column, pattern] = /^(.*) is short for (.*)$/.exec(lines[0]) ?? [];
      const [, alias, meaning] = /^(\*\d+) = (.*)$/.exec(lines[0]) ?? [];
      if (name) constants.set(name, value);
      else if (column) patterns.set(column, pattern);
      else if (alias) aliases.set(alias, meaning);
      else break;
    }
    const separator = isPadded ? "\t" : (["\t", ";", ",", "|"].find((it) => lines[0].includes(it)) ?? ",");
    const isFactored = constants.size + patterns.size > 0;
    if (isFactored && (others || !count)) throw new Error("A note speaks of rows that were not all read.");

    const names = isFactored ? cellsOf(lines.shift(), separator, isPadded) : [];
    const { order, header } = isFactored
      ? inOrder(names, [...constants.keys()], original, separator)
      : { order: [] };
    if (header) decoded.push(header);
    for (let rows = 0; lines.length && !HEADING.test(lines[0]) && (!isFactored || rows < Number(count)); ) {
      let record = lines.shift();
      const isOpen = () => /(?:^|[\t;,|]) *"(?:[^"]|"")*$/.test(record) && record.split('"').length % 2 === 0;
      while (isFactored && !isPadded && lines.length && isOpen()) record += `\n${lines.shift()}`;
      const cells = cellsOf(record, separator, isPadded).map((cell) => aliases.get(cell) ?? cell);
      if (!isFactored || (record === "" && names.length > 1)) {
        decoded.push(cells.join(separator));
        continue;
      }
      rows++;
      const whole = order.map((name) => {
        const cell = constants.get(name) ?? cells.shift();
        return patterns.get(name)?.replace(`\${${name}}`, () => cell) ?? cell;
      });
      decoded.push(whole.join(separator));
    }
  }
  return decoded.join("\n");
}

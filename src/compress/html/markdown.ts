import { type Element, findAll, isElement, type Node, textIn } from "./document.ts";

const BLOCK =
  /^(?:p|div|section|article|main|header|footer|aside|form|fieldset|figure|figcaption|details|summary|dl|dt|dd|address|table|tr|td|th|caption|li|hr|dialog|legend|center)$/;
const MARKS = new Map(
  Object.entries({ strong: "**", b: "**", em: "*", i: "*", del: "~~", s: "~~", strike: "~~" }),
);
/** Spans count within this many rows and columns, so that a few bytes cannot ask for millions of cells. */
const MAX_SPAN = 50;
/** Every level of a list or quotation rewrites the lines inside it, so deeper levels are written flat. */
const MAX_INDENTS = 8;

const oneLine = (text: string): string => text.replace(/\s+/g, " ").trim();

const integerIn = (text = ""): number | undefined => (/^-?\d{1,9}$/.test(text) ? Number(text) : undefined);

const blockHolders = new WeakMap<Element, boolean>();

/** An inline element or a table that has code or a table inside it only lays out the page. */
function holdsBlock(element: Element): boolean {
  const holds =
    blockHolders.get(element) ??
    element.children.some(
      (child) => isElement(child) && (/^(?:pre|table)$/.test(child.name) || holdsBlock(child)),
    );
  blockHolders.set(element, holds);
  return holds;
}

/** Collects inline text into paragraphs, and finished blocks as they are. */
class Blocks {
  readonly #blocks: string[] = [];
  #inline = "";

  write(text: string): void {
    this.#inline += text;
  }

  add(block = ""): void {
    const paragraph = this.#inline.split("\n").map(oneLine).filter(Boolean).join("\n");
    if (paragraph) this.#blocks.push(paragraph);
    if (block) this.#blocks.push(block);
    this.#inline = "";
  }

  finish(): string[] {
    this.add();
    return this.#blocks;
  }
}

function blocksIn(element: Element, indents: number): string[] {
  const blocks = new Blocks();
  for (const child of element.children) visit(child, blocks, indents);
  return blocks.finish();
}

/** Marks that the code itself does not contain. */
function fenceFor(code: string, least: number): string {
  const longest = (code.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0);
  return "`".repeat(Math.max(least, longest + 1));
}

/** Highlighters often give each line an element of its own, and no line break. */
function codeIn(node: Node): string {
  if (!isElement(node) || node.name === "br") return textIn(node);
  const code = node.children.map(codeIn).join("");
  // A button to copy the code is not part of it.
  if (node.name === "button" && /^\s*copy(?: code)?\s*$/i.test(code)) return "";
  return node.name === "div" && code && !code.endsWith("\n") ? `${code}\n` : code;
}

function codeBlock(pre: Element): string {
  const code = codeIn(pre).replace(/^\n/, "").trimEnd();
  const classes = [pre, ...pre.children.filter(isElement)]
    .map(({ attributes }) => attributes.class)
    .join(" ");
  const fence = fenceFor(code, 3);
  return code && `${fence}${/\blang(?:uage)?-([\w+#-]+)/.exec(classes)?.[1] ?? ""}\n${code}\n${fence}`;
}

function list({ name, attributes, children }: Element, indents: number): string {
  const step = "reversed" in attributes ? -1 : 1;
  const count = children.filter((child) => isElement(child) && child.name === "li").length;
  let number = integerIn(attributes.start) ?? (step < 0 ? count : 1);
  const items = children.map((child) => {
    const text = blocksIn({ name, attributes, children: [child] }, indents + 1).join("\n");
    if (!isElement(child) || child.name !== "li")
      return isElement(child) && text ? `  ${text.replaceAll("\n", "\n  ")}` : text;
    number = integerIn(child.attributes.value) ?? number;
    const bullet = name === "ol" ? `${number}. ` : "- ";
    number += step;
    return text && bullet + text.replaceAll("\n", `\n${" ".repeat(bullet.length)}`);
  });
  return items.filter(Boolean).join("\n");
}

/** Whether all of a table's text is in its caption and its cells. */
function isRegular({ name, children }: Element): boolean {
  return children.every((child) => {
    if (!isElement(child)) return child.trim() === "";
    return (name === "tr" ? /^t[dh]$/ : /^caption$/).test(child.name) || isRegular(child);
  });
}

/** A cell that spans rows or columns leaves `^` or `<` behind, so the others stay under their headings. */
function grid(table: Element, indents: number): string {
  const spanOf = (text = ""): number => Math.min(MAX_SPAN, Number.parseInt(text, 10) || 1);
  const coveredUntil: number[] = [];
  const lines = findAll(table, ({ name }) => name === "tr").map((row, index) => {
    const cells: string[] = [];
    for (const cell of findAll(row, ({ name }) => name === "td" || name === "th")) {
      while ((coveredUntil[cells.length] ?? 0) > index) cells.push("^");
      const text = oneLine(blocksIn(cell, indents + 1).join(" ")).replaceAll("|", "\\|");
      const width = cells.length < MAX_SPAN ? spanOf(cell.attributes.colspan) : 1;
      for (let column = 0; column < width; column++) {
        if (cells.length < MAX_SPAN) coveredUntil[cells.length] = index + spanOf(cell.attributes.rowspan);
        cells.push(column === 0 || !text ? text : "<");
      }
    }
    return cells;
  });
  const [head, ...rows] = lines.filter((cells) => cells.some(Boolean));
  const caption = findAll(table, ({ name }) => name === "caption").map((element) => oneLine(textIn(element)));
  // A rule would make a header of a first row that is only the first of several facts.
  const [first] = findAll(table, ({ name }) => name === "thead" || name === "tr");
  const labels = first ? findAll(first, ({ name }) => name === "td" || name === "th") : [];
  const hasHeader =
    first?.name === "thead" || labels.every((cell) => cell.name === "th" || !textIn(cell).trim());
  const rule = head && hasHeader ? [head.map(() => "-")] : [];
  const written = head ? [head, ...rule, ...rows].map((cells) => `|${cells.join("|")}|`) : [];
  return [...caption, ...written].join("\n");
}

/** A control keeps the attributes by which a script or a request would name it. */
function control(element: Element): string {
  const { name, attributes } = element;
  const kept = [
    "id",
    "name",
    "type",
    "value",
    "placeholder",
    "aria-label",
    "action",
    "method",
    "checked",
    "selected",
    "disabled",
  ]
    .filter((key) => key in attributes && (key !== "aria-label" || name !== "button"))
    .map((key) => (attributes[key] ? ` ${key}=${JSON.stringify(attributes[key])}` : ` ${key}`));
  return `<${name}${kept.join("")}>`;
}

function inline(element: Element, indents: number): string | undefined {
  const { name, attributes } = element;
  if (name === "br") return "\n";
  if (name === "img") return attributes.alt?.trim() ? `![${oneLine(attributes.alt)}]` : "";
  if (name === "input") return ` ${control(element)} `;
  if (name === "code" || name === "kbd" || name === "samp") {
    if (holdsBlock(element)) return undefined;
    const code = textIn(element).replace(/\s+/g, (space) => (space.includes("\n") ? " " : space));
    const fence = fenceFor(code, 1);
    return code.trim() && (fence.length > 1 ? `${fence} ${code} ${fence}` : fence + code + fence);
  }
  const mark = MARKS.get(name);
  const isControl = name === "button" || name === "select" || name === "option" || name === "textarea";
  const isScript = (name === "sup" || name === "sub") && "mark" in attributes;
  if (!mark && !isControl && name !== "a" && !isScript) return undefined;
  if (holdsBlock(element)) return undefined;

  const text = oneLine(blocksIn(element, indents + 1).join(" "));
  if (name === "button" && !(text && (attributes.id || attributes.name))) return ` ${text} `;
  if (isControl) return ` ${control(element)}${text} `;
  const raw = textIn(element);
  const [before, after] = [/\s/.test(raw[0] ?? "") ? " " : "", /\s/.test(raw.at(-1) ?? "") ? " " : ""];
  if (!text) return before;
  if (isScript) return `${attributes.mark}${"brackets" in attributes ? `(${text})` : text}${after}`;
  const href = attributes.href?.trim() ?? "";
  if (mark) return before + mark + text + mark + after;
  if (/^#/.test(href) && /^[#¶§🔗]$/u.test(text)) return before;
  return (
    before + (/^(?:$|#|javascript:|data:)/.test(href) || href === text ? text : `[${text}](${href})`) + after
  );
}

function block(element: Element, indents: number): string | undefined {
  const { name } = element;
  if (name === "ul" || name === "ol") return list(element, indents);
  if (name === "blockquote")
    return blocksIn(element, indents + 1)
      .join("\n")
      .replace(/^(?=.)/gm, "> ");
  if (/^h[1-6]$/.test(name)) {
    const text = oneLine(blocksIn(element, indents + 1).join(" "));
    return text && `${"#".repeat(Number(name[1]))} ${text}`;
  }
  return name === "table" && !holdsBlock(element) && isRegular(element) ? grid(element, indents) : undefined;
}

function visit(node: Node, blocks: Blocks, indents: number): void {
  if (!isElement(node)) {
    blocks.write(node.replace(/\s+/g, " "));
    return;
  }
  const isFlat = indents >= MAX_INDENTS;
  const finished = node.name === "pre" ? codeBlock(node) : isFlat ? undefined : block(node, indents);
  const text = finished === undefined && !isFlat ? inline(node, indents) : undefined;
  if (finished !== undefined) blocks.add(finished);
  else if (text !== undefined) blocks.write(text);
  else {
    const isBlock = BLOCK.test(node.name);
    if (isBlock) blocks.add();
    if (node.name === "form") blocks.write(control(node));
    for (const child of node.children) visit(child, blocks, indents);
    if (isBlock) blocks.add();
  }
}

export function markdownOf(element: Element): string {
  return blocksIn(element, 0).join("\n\n");
}

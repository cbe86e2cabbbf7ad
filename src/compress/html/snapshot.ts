// Accessibility trees, in the two spellings that browser tools use:
//   uid=1_4 link "Docs" url="https://example.com/docs"       Chrome DevTools
//   - link "Docs" [ref=e4]:                                  Playwright
import { marker } from "../marker.ts";

import type { CallContext, View } from "../types.ts";

const DEVTOOLS_NODE = /^( *)uid=(\d+_\d+) (\w+)(.*)$/;
const PLAYWRIGHT_NODE = /^( *)- (.*)$/;
const SCOUTED_CHARS = 4000;
const MIN_NODES = 8;
/** Smaller trees are shown with everything in them. */
const MIN_BULK_NODES = 60;
const DESCRIPTION = '" description="';
const MAX_DESCRIPTION_CHARS = 160;
/** Roles that take a click, so that nothing needs the id of the text inside them. */
const CLICKABLE = /^(?:link|button|tab|menuitem|option|checkbox|radio|switch)$/;

const ECHOES = "text nodes that repeat their control's name";
const NOTE = marker("each node starts with its uid; no role means StaticText");

interface Parent {
  indent: number;
  /** The name of a node that takes clicks. */
  clickableName: string | undefined;
}

/** Quotes inside a value are not escaped, so a value ends where only flags and attributes follow. */
function shortenDescription(rest: string): string {
  const opening = rest.indexOf(DESCRIPTION);
  const start = opening + DESCRIPTION.length;
  if (opening < 0 || rest.length - start <= MAX_DESCRIPTION_CHARS) return rest;
  const length = rest.slice(start).search(/"(?: [a-z]+){0,12}(?:="|$)/);
  const cut = rest.lastIndexOf(" ", start + MAX_DESCRIPTION_CHARS);
  return length > MAX_DESCRIPTION_CHARS && cut > start
    ? `${rest.slice(0, cut)} …${rest.slice(start + length)}`
    : rest;
}

function devtoolsView(lines: string[], isBulk: boolean): View {
  const written: string[] = [];
  const parents: Parent[] = [];
  const omitted = new Set<string>();
  let lastId = "";
  for (const line of lines) {
    const [, indent = "", id, role = "", attributes = ""] = DEVTOOLS_NODE.exec(line) ?? [];
    if (id === undefined) {
      // Lines that a filter picked out have no parents that can be trusted.
      parents.length = 0;
      written.push(line);
      continue;
    }
    const [page, number] = id.split("_");
    if (lastId !== `${page}_${Number(number) - 1}`) parents.length = 0;
    lastId = id;
    while ((parents.at(-1)?.indent ?? -1) >= indent.length) parents.pop();

    const parent = parents.at(-1);
    const isText = role === "StaticText" && attributes.startsWith(' "');
    let rest = attributes;
    if (isBulk) {
      if (isText && parent?.clickableName?.includes(rest.slice(2, -1).trim())) {
        omitted.add(ECHOES);
        continue;
      }
      const shortened = shortenDescription(role === "image" ? rest.replace(/ url="[^"]*"/, "") : rest);
      if (shortened !== rest)
        omitted.add(role === "image" ? "image addresses" : "the ends of long descriptions");
      rest = shortened;
    }
    const clickableName = CLICKABLE.test(role) ? /^ "([^"]{1,1000})"/.exec(rest)?.[1] : undefined;
    parents.push({ indent: indent.length, clickableName });
    written.push(`${indent}${id}${isText ? "" : ` ${role}`}${rest}`);
  }
  const text = `${NOTE}\n${written.join("\n")}`;
  const [first, ...others] = omitted;
  return first ? { loss: "recoverable", text, omitted: [first, ...others] } : { loss: "none", text };
}

/** Drops the YAML punctuation, and moves each link's address up to the link. */
function playwrightView(lines: string[], isBulk: boolean): View {
  const written: string[] = [];
  let parentIndent: string | undefined;
  let echo: string | undefined;
  let hasEchoes = false;
  for (const line of lines) {
    // Trees taken straight from Chrome give a control's name again, as a child with no ref.
    const isEcho = isBulk && line === echo;
    const [, indent, node] = PLAYWRIGHT_NODE.exec(line) ?? [];
    const name = /^\w+ ("[^"]{1,1000}")/.exec(node ?? "")?.[1];
    echo = name && `${indent}  - StaticText ${name}`;
    if (isEcho) hasEchoes = true;
    else if (node?.startsWith("/url: ") && indent === `${parentIndent}  `) {
      written[written.length - 1] += ` url=${node.slice("/url: ".length)}`;
      parentIndent = undefined;
    } else if (node === undefined || !/^'?[a-z]+(?:$|[ :])/i.test(node)) {
      written.push(line);
      parentIndent = undefined;
    } else {
      const opens = /^[^:]*:$|["\]']:$/.test(node);
      written.push(indent + (opens ? node.slice(0, -1) : node).replace("] [cursor=pointer]", " pointer]"));
      parentIndent = opens ? indent : undefined;
    }
  }
  const text = written.join("\n");
  return hasEchoes ? { loss: "recoverable", text, omitted: [ECHOES] } : { loss: "none", text };
}

export function snapshotView(original: string, { level }: CallContext): View | undefined {
  const opening = original.slice(0, SCOUTED_CHARS);
  const isDevtools = opening.includes("uid=") && /^ *uid=\d+_\d+ \w/m.test(opening);
  if (!isDevtools && !(opening.includes("ref=") && /^ *- \w.{0,300}[[ ]ref=\w+\]/m.test(opening)))
    return undefined;
  const lines = original.replace(/^\uFEFF/, "").split(/\r?\n/);
  const nodes = lines.filter((line) => (isDevtools ? DEVTOOLS_NODE : PLAYWRIGHT_NODE).test(line)).length;
  if (nodes < MIN_NODES || nodes < lines.length / 3) return undefined;
  return (isDevtools ? devtoolsView : playwrightView)(lines, level !== "lossless" && nodes >= MIN_BULK_NODES);
}

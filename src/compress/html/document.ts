import { Parser } from "htmlparser2";

export interface Element {
  name: string;
  attributes: Record<string, string>;
  children: Node[];
}
export type Node = Element | string;

/** Pages nested deeper are left alone: the parser's time grows with the depth, and so does our stack. */
const MAX_DEPTH = 200;
const UNSEEN = new Set(["script", "style", "template", "link", "meta", "datalist"]);

export const isElement = (node: Node): node is Element => typeof node !== "string";

/** The page as a tree, without the parts that hold no text for a reader. */
export function parseDocument(html: string): Element | undefined {
  const root: Element = { name: "root", attributes: {}, children: [] };
  const open = [root];
  const parser = new Parser({
    onopentag(name, attributes) {
      const element = { name, attributes, children: [] };
      // MathJax keeps a formula's source in a script.
      if (!UNSEEN.has(name) || /^math\/tex/.test(attributes.type ?? "")) open.at(-1)?.children.push(element);
      if (open.push(element) > MAX_DEPTH) parser.pause();
    },
    ontext(text) {
      const { children } = open.at(-1) as Element;
      if (typeof children.at(-1) === "string") children[children.length - 1] += text;
      else children.push(text);
    },
    onclosetag() {
      if (open.length <= MAX_DEPTH) open.pop();
    },
  });
  parser.end(html);
  return open.length > MAX_DEPTH ? undefined : root;
}

/** The outermost elements that pass a test. */
export function findAll(
  parent: Element,
  test: (element: Element) => boolean,
  found: Element[] = [],
): Element[] {
  for (const child of parent.children) {
    if (!isElement(child)) continue;
    if (test(child)) found.push(child);
    else findAll(child, test, found);
  }
  return found;
}

export function textIn(node: Node): string {
  if (!isElement(node)) return node;
  return node.name === "br" ? "\n" : node.children.map(textIn).join("");
}

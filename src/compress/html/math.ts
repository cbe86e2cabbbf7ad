/** MathML as one line of text. Without its layout, a half would read as 12. */
import { type Element, findAll, isElement, type Node, textIn } from "./document.ts";

/** Operators that take up no room on a page. */
const INVISIBLE = /[\u2061-\u2063]/g;
const INVISIBLE_PLUS = "\u2064";

/** In brackets, unless it is one number, one letter or one sign. */
export function operand(text: string): string {
  return /^(?:[-−]?\d+(?:\.\d+)?|\p{L}+|.|\([^()]*\))$/u.test(text) ? text : `(${text})`;
}

/** Keeps a fraction or a script apart from its neighbours, so that two and a half does not read as 21/2. */
function row(nodes: readonly Node[]): string {
  const shown = nodes.filter((node) => isElement(node) || node.trim());
  return shown
    .map((node) => {
      const isCompound = isElement(node) && !/^m(?:i|o|n|text)$/.test(node.name);
      return isCompound && shown.length > 1 ? ` ${linear(node)} ` : linear(node);
    })
    .join("")
    .replace(/\s+/g, " ")
    .trim();
}

function linear(node: Node): string {
  if (!isElement(node)) return node.replace(INVISIBLE, " ").replaceAll(INVISIBLE_PLUS, "+");
  const { attributes, children } = node;
  const name = node.name.replace(/^\w+:/, "");
  if (/^(?:math|mrow|mstyle|mpadded|mtd|mi|mn|mo|ms|merror)$/.test(name)) return row(children);
  if (name === "mtext") return ` ${textIn(node)} `;
  if (name === "msqrt") return `sqrt(${row(children)})`;

  const parts = children.filter(isElement).map((child) => linear(child).trim());
  const [first = "", second = "", third = ""] = parts.map(operand);
  switch (name) {
    case "semantics":
      return parts[0] ?? "";
    case "mphantom":
    case "mspace":
      return " ";
    case "mfrac":
      return Number.parseFloat(attributes.linethickness ?? "") === 0
        ? `${first} choose ${second}`
        : `${first}/${second}`;
    case "msup":
    case "mover":
      return `${first}^${second}`;
    case "msub":
    case "munder":
      return `${first}_${second}`;
    case "msubsup":
    case "munderover":
      return `${first}_${second}^${third}`;
    case "mroot":
      return `${first}^(1/${second})`;
    case "mfenced":
      return `${attributes.open ?? "("}${parts.join(attributes.separators?.[0] ?? ", ")}${attributes.close ?? ")"}`;
    case "mtable":
      return `[${parts.join("; ")}]`;
    case "mtr":
      return parts.join(", ");
    default:
      // A layout that has no linear form here keeps its name, so that its parts do not run together.
      return `${name}(${parts.length ? parts.join(", ") : row(children)})`;
  }
}

/** The author's own TeX if the formula carries it, and else its layout written out. */
export function formulaOf(math: Element): string {
  const [source] = findAll(
    math,
    ({ name, attributes }) => name === "annotation" && /tex/i.test(attributes.encoding ?? ""),
  );
  const tex = (source ? textIn(source) : math.attributes.alttext)?.trim();
  return tex ? `$${tex}$` : linear(math);
}

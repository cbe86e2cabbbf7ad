/** Puts into words what a page says by other means: formulas, icons, gauges, labels and raised or lowered text. */
import { hasWords } from "../text.ts";
import { type Element, findAll, isElement, type Node, textIn } from "./document.ts";
import { formulaOf, operand } from "./math.ts";

const ICON_CLASS = /(?:^|\s)(?:fa|bi|icon|ico|octicon|lucide|glyphicon|mdi|ti|ri)-([a-z][\w-]*)/g;
/** Classes of an icon set that choose a size or a style, and not a picture. */
const ICON_STYLE =
  /^(?:solid|regular|light|thin|brands|duotone|fw|xs|sm|md|lg|xl|small|large|spin|icon|inline|wrapper)$/;
/** Beside text an icon mostly decorates it. These give a verdict on it. */
const VERDICT =
  /^(?:circle-)?(?:check|tick|x|xmark|times|cross|close|ban|minus|yes|no|warning|alert|error|lock)(?:$|-)/;
/** Elements in which a picture that stands alone is the whole message. */
const HOLDER = /^(?:td|th|dd|li|button)$/;
/** Formula renderers draw a second copy for the eye, with its parts out of order. */
const DRAWN_FORMULA = /\bkatex-html\b/;
const GAUGE_ROLE = /^(?:progressbar|meter|slider)$/;
const MAX_LABEL_CHARS = 200;

const classOf = (node: Node | undefined): string => (typeof node === "object" && node.attributes.class) || "";
const isPicture = ({ name }: Element): boolean => name === "svg" || name === "img" || name === "canvas";

const shownTexts = new WeakMap<Element, string>();

/** The text of a node, less what is inside its drawings. */
function shownText(node: Node): string {
  if (!isElement(node)) return node;
  const text = shownTexts.get(node) ?? (isPicture(node) ? "" : node.children.map(shownText).join(""));
  shownTexts.set(node, text);
  return text;
}

function labelOf(element: Element): string | undefined {
  const { name, attributes } = element;
  const captions = name === "svg" ? findAll(element, (child) => /^(?:title|text)$/.test(child.name)) : [];
  const labels = [attributes["aria-label"], attributes.title, captions.map(textIn).join(", ")];
  const label = labels.find((text) => text?.trim())?.trim();
  return label && label.length > MAX_LABEL_CHARS
    ? `${[...label].slice(0, MAX_LABEL_CHARS).join("")}…`
    : label;
}

/** What the markup calls an icon: its class, the symbol that it uses, or its file. */
function iconNameOf(element: Element): string | undefined {
  const { name, attributes } = element;
  const classes = [...(attributes.class ?? "").matchAll(ICON_CLASS)].map(([, icon = ""]) => icon);
  const [use] = name === "svg" ? findAll(element, (child) => child.name === "use") : [];
  const address = use?.attributes.href ?? use?.attributes["xlink:href"] ?? attributes.src ?? "";
  const file = address.startsWith("data:") ? undefined : /([\w-]+)(?:\.\w+)?$/.exec(address.slice(-80))?.[1];
  return (
    attributes["data-icon"] ?? classes.find((icon) => !ICON_STYLE.test(icon)) ?? file?.replace(/^icon-/, "")
  );
}

function gaugeOf({ name, attributes }: Element): string | undefined {
  const isNative = name === "progress" || name === "meter";
  const value = isNative
    ? attributes.value
    : GAUGE_ROLE.test(attributes.role ?? "")
      ? attributes["aria-valuenow"]
      : undefined;
  const max = isNative ? (attributes.max ?? "1") : attributes["aria-valuemax"];
  return value && [attributes["aria-label"], value, max && `of ${max}`].filter(Boolean).join(" ");
}

/** The words for an element that shows something and has no text of its own. */
function wordsFor(element: Element, text: string, beside: string, isInHolder: boolean): string | undefined {
  const { name, attributes } = element;
  if (/^(?:input|select|textarea)$/.test(name) || (name === "img" && attributes.alt?.trim()))
    return undefined;
  // A heading's link to itself says nothing.
  if (name === "a" && attributes.href?.startsWith("#")) return undefined;
  if (hasWords(text) && attributes.role !== "img") return undefined;
  const label = gaugeOf(element) || labelOf(element);
  if (label) return beside.includes(label) && !hasWords(text) ? undefined : label;
  if (text.trim()) return undefined;
  const icon = iconNameOf(element);
  if (icon && VERDICT.test(icon)) return `icon: ${icon}`;
  if (!isInHolder || beside.trim()) return undefined;
  return icon ? `icon: ${icon}` : isPicture(element) ? "icon" : undefined;
}

/** `^` or `_` before raised or lowered text, in brackets where it would be unclear how far that reaches. */
function markScript(script: Element, next: Node | undefined): void {
  const text = shownText(script).trim();
  if (!text) return;
  const runsOn = next !== undefined && /^\d/.test(shownText(next));
  const needsBrackets = runsOn || (operand(text) !== text && !/^\[.*\]$/.test(text));
  script.attributes = { mark: script.name === "sup" ? "^" : "_", ...(needsBrackets && { brackets: "" }) };
}

function removeDrawings(element: Element): void {
  element.children = element.children.filter((child) => !isElement(child) || !isPicture(child));
  for (const child of element.children) if (isElement(child)) removeDrawings(child);
}

/** Rewrites the children of an element in place. `around` is the text of the nearest enclosing element that has any. */
export function spellOut(parent: Element, around = "", isInHolder = false): void {
  if (parent.name === "pre" || parent.name === "code") {
    removeDrawings(parent);
    return;
  }
  const texts = parent.children.map(shownText);
  const own = texts.join("");
  const isHolder = HOLDER.test(parent.name);
  const beside = own.trim() || (isHolder && !labelOf(parent)) ? own : around;
  // A label is looked for only in text that is short enough to be its caption.
  const caption = beside.length > 4 * MAX_LABEL_CHARS ? "…" : beside;
  parent.children = parent.children.flatMap((child, at, siblings): Node[] => {
    const text = texts[at] as string;
    if (!isElement(child)) return [child];
    const { name, attributes } = child;
    if (/^(?:\w+:)?math$/.test(name)) return [formulaOf(child)];
    if (name === "script") return [`$${text.trim()}$`];
    if (DRAWN_FORMULA.test(classOf(child)) && /\bkatex-mathml\b/.test(classOf(siblings[at - 1]))) return [];
    if (name === "rp") return [];
    if (name === "rt") return [`(${text})`];
    if (name === "sup" || name === "sub") markScript(child, siblings[at + 1]);
    if (/line-through/.test(`${attributes.style} ${attributes.class}`) && name === "span") child.name = "del";

    const words = wordsFor(child, text, caption, isHolder || isInHolder);
    if (name === "svg" || name === "canvas") return words ? [` [${words}] `] : [];
    spellOut(child, words ?? caption, isHolder || isInHolder);
    if (words && name === "img") return [` [${words}] `];
    // An icon font's `<i>` is not italic text.
    if (words && !text.trim() && name === "i") child.name = "span";
    if (words) child.children.push(` [${words}] `);
    if (name === "abbr" && attributes.title && hasWords(text)) child.children.push(` (${attributes.title})`);
    // A page sets apart by style what would otherwise read as one number, such as dollars and cents.
    const joinsDigits =
      name !== "sup" && name !== "sub" && /^\d/.test(text) && /\d/.test(texts[at - 1]?.at(-1) ?? "");
    return joinsDigits && attributes.class ? [" ", child] : [child];
  });
}

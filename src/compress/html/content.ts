import { type Element, findAll, isElement, textIn } from "./document.ts";

const FURNITURE_ROLES = /^(?:navigation|banner|contentinfo|search|menu|menubar|tooltip)$/;
/** A main element with less text than this is a shell, and the content is elsewhere. */
const MIN_MAIN_CHARS = 200;

const isMain = ({ name, attributes }: Element): boolean => name === "main" || attributes.role === "main";

function isHidden({ attributes }: Element): boolean {
  // The panels of a tabbed example are hidden only until they are clicked.
  if (attributes.role === "tabpanel" || attributes.hidden === "until-found") return false;
  return "hidden" in attributes || /display: ?none/.test(attributes.style ?? "");
}

/** An article's own header and footer hold its title and byline. Only those of the page are furniture. */
function isFurniture({ name, attributes }: Element, isInContent: boolean): boolean {
  if (/^(?:nav|head|title)$/.test(name) || FURNITURE_ROLES.test(attributes.role ?? "")) return true;
  return !isInContent && name === "footer";
}

function prune(element: Element, isInContent: boolean): void {
  const inside = isInContent || isMain(element) || element.name === "article" || element.name === "section";
  element.children = element.children.filter((child) => {
    if (!isElement(child)) return true;
    if (isHidden(child) || isFurniture(child, inside)) return false;
    // The title of a drawing is its label.
    if (child.name !== "svg") prune(child, inside);
    return true;
  });
}

/** What a reader came for: the main content if the page marks it, with any alert that stands outside it. */
export function contentOf(page: Element): Element {
  prune(page, false);
  const parts = findAll(page, (element) => isMain(element) || /^alert/.test(element.attributes.role ?? ""));
  const hasMain = parts.some(
    (part) => isMain(part) && textIn(part).replace(/\s+/g, "").length >= MIN_MAIN_CHARS,
  );
  return hasMain ? { ...page, children: parts } : page;
}

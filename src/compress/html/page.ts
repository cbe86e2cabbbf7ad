import { commandOf, pathsOf } from "../call.ts";
import type { Call, CallContext, View } from "../types.ts";
import { contentOf } from "./content.ts";
import { findAll, parseDocument, textIn } from "./document.ts";
import { markdownOf } from "./markdown.ts";
import { spellOut } from "./wordless.ts";

const PAGE_START = /<!doctype html|<html[\s>]/i;
/** Room for response headers or a line of introduction. */
const MAX_PREAMBLE_CHARS = 3000;
const MIN_PAGE_CHARS = 2000;
/** With less text than this, what the reader wants is in the markup or the scripts. */
const MIN_TEXT_CHARS = 200;
const KEPT_END_CHARS = 300;
const OWN_SERVER = /\b(?:localhost|127\.0\.0\.1|0\.0\.0\.0)\b|\[::1\]|\bfile:\/\//;
const TEMPLATE = /<\?php|<%[=-]? |\{%-? (?:block|extends|if|for|include) /;

/** Someone who fetches a page from their own server, or asks a browser for its HTML, is after the markup. */
function wantsMarkup(call: Call | undefined): boolean {
  if (!call) return false;
  return (
    OWN_SERVER.test([commandOf(call), ...pathsOf(call)].join(" ")) || /html|source|evaluate/i.test(call.name)
  );
}

/** The main content of a whole page, as Markdown. */
export function pageView(original: string, context: CallContext): View | undefined {
  if (context.level === "lossless" || original.length < MIN_PAGE_CHARS) return undefined;
  const start = original.slice(0, MAX_PREAMBLE_CHARS).search(PAGE_START);
  const preamble = original.slice(0, start);
  // A page starts its line. Anywhere else it is a string in some program, or a numbered line of a file.
  if (start < 0 || preamble.slice(preamble.lastIndexOf("\n") + 1).trim() !== "") return undefined;
  if (/"""|'''|<<|=\s?`/.test(preamble) || wantsMarkup(context.call) || TEMPLATE.test(original))
    return undefined;

  const closing = Math.max(original.lastIndexOf("</html>"), original.lastIndexOf("</HTML>"));
  // A page that the client cut short may end inside a script, which would swallow the client's notice.
  const cut = original.length - KEPT_END_CHARS + original.slice(-KEPT_END_CHARS).search(/[<\s]|$/);
  const end = closing > start ? closing + "</html>".length : cut;
  const page = parseDocument(original.slice(start, end).replaceAll("\r\n", "\n"));
  if (!page) return undefined;

  const [title] = findAll(page, ({ name }) => name === "title" || name === "svg").filter(
    ({ name }) => name === "title",
  );
  const heading = title ? `Title: ${textIn(title).replace(/\s+/g, " ").trim()}\n\n` : "";
  const content = contentOf(page);
  spellOut(content);
  const markdown = markdownOf(content);
  if (markdown.length < MIN_TEXT_CHARS) return undefined;
  const rest = closing > start ? original.slice(end) : `\n\n${original.slice(end)}`;
  return {
    loss: "recoverable",
    text: `${preamble.trim() && preamble}${heading}${markdown}${rest}`,
    omitted: ["the page's markup, scripts, pictures and navigation"],
  };
}

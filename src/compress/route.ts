import { blob } from "./blob.ts";
import { isSearch, showsEditableFile } from "./call.ts";
import { diff, diffIn } from "./diff.ts";
import { type CharRange, documentsIn, type Literal, literalsIn } from "./embedded.ts";
import { html } from "./html/index.ts";
import { json } from "./json/index.ts";
import { log } from "./log/index.ts";
import { terminal } from "./log/terminal.ts";
import { marker } from "./marker.ts";
import { applied, joined, type PartialView, untouched } from "./partial-view.ts";
import { hasGutter } from "./prefixes/gutter.ts";
import { gutter, prefixes } from "./prefixes/index.ts";
import { prose } from "./prose/index.ts";
import { repeats } from "./repeats/index.ts";
import { search } from "./search/index.ts";
import { source } from "./source/index.ts";
import { table } from "./table/index.ts";
import { looksLikeCode, shareOf, splitLines } from "./text.ts";
import type { CallContext, Compressor } from "./types.ts";

/** The first to recognise a text takes it, so the stricter formats come first. */
const BY_CONTENT: readonly Compressor[] = [json, html, table, log, search, source, prose];

/** A hit on indented source, or a line of `go test`: the tabs in them do not part columns. */
const NOT_A_ROW = /^(?:\S*[:-])?\d+[:-]\t|^[^\s,;]+\.[a-z]+:|^(?:ok|FAIL|\?) *\t/;
/** Envelopes within envelopes are opened this far. */
const MAX_DEPTH = 4;
const MAX_DOCUMENTS = 50;
/** Less than this beside a diff is its commit message. */
const MIN_OTHER_CHARS = 2000;
/** A view that leaves something out must be this much shorter than one that does not. */
const LOSS_CHARS = 400;
/** Writing its prefixes once hardly ever leaves less of a log than this, so a shorter view needs no comparison. */
const MIN_UNPREFIXED_SHARE = 0.25;
/** No view of a shorter text would pay for its marker. */
export const MIN_CHARS = 160;

function firstOf(
  compressors: readonly Compressor[],
  partial: PartialView,
  context: CallContext,
): PartialView | undefined {
  for (const compressor of compressors) {
    const next = applied(compressor, partial, context);
    if (next) return next;
  }
  return undefined;
}

/** The text between spans, first to last: one piece more than there are spans. */
function around(text: string, spans: readonly CharRange[]): string[] {
  return [0, ...spans.map(({ end }) => end)].map((from, i) => text.slice(from, spans[i]?.start));
}

/** Keeps an envelope, and shows the texts that it holds below it, unescaped and compressed. */
function opened(
  text: string,
  literals: readonly Literal[],
  context: CallContext,
  depth: number,
): PartialView {
  const pieces = around(text, literals);
  const values = [...new Set(literals.map(({ value }) => value))];
  const envelopeWith = (noteOn: (value: string) => string): string => {
    const whole = pieces
      .map((piece, i) => (literals[i] ? `${piece}"${marker(noteOn(literals[i].value))}"` : piece))
      .join("");
    // Lossless, since a sample might leave out the very row that points to a text.
    return (applied(json, untouched(whole), { ...context, level: "lossless" })?.text ?? whole).trimEnd();
  };
  const stateOf = (value: string): string =>
    literals.some((it) => it.isCut && it.value === value) ? "unescaped, which came cut short" : "unescaped";
  const savedChars = literals.reduce((sum, { start, end, value }) => sum + end - start - value.length, 0);
  const headed = (head: string): PartialView => ({
    text: `${head}\n`,
    steps: [{ compressor: "json", savedChars, omitted: [], dependsOn: [] }],
  });

  const [only] = values;
  if (only !== undefined && values.length === 1) {
    const head = pieces.join("").trim()
      ? envelopeWith(() => `text below, ${stateOf(only)}`)
      : marker(`a JSON string, ${stateOf(only)}`);
    // After an envelope of one line, it is plain where its text starts.
    if (!head.includes("\n")) return joined([headed(head), byContent(only, context, depth + 1)]);
  }
  // Numbered by depth too, so that a text inside a text is not mistaken for its neighbour.
  const nameOf = (value: string): string => `text ${"abcd"[depth]}${values.indexOf(value) + 1}`;
  const texts = values.flatMap((value, i) => [
    untouched(`${i ? "\n" : ""}${marker(`${nameOf(value)}, ${stateOf(value)}`)}\n`),
    byContent(value, context, depth + 1),
  ]);
  return joined([headed(envelopeWith(nameOf)), ...texts]);
}

/** A file that may be edited stays exact, but the hits of a search chained to its reading are still grouped. */
function asFile(text: string, context: CallContext): PartialView {
  const partial = untouched(text);
  const grouped =
    context.call && isSearch(context.call) && applied(search, partial, { ...context, level: "lossless" });
  return grouped || applied(source, partial, context) || partial;
}

function byContent(text: string, context: CallContext, depth: number): PartialView {
  if (text.length < MIN_CHARS) return untouched(text);
  const isFile = context.call !== undefined && showsEditableFile(context.call);
  const mayOpen = depth < MAX_DEPTH && !context.disabled?.includes("json");
  // A JSON file's own strings are part of the file. A string around a whole file is not.
  const literals = mayOpen && (!isFile || (depth === 0 && text.startsWith('"'))) ? literalsIn(text) : [];
  if (literals.length) return opened(text, literals, context, depth);
  if (isFile) return asFile(text, context);

  const plain = applied(terminal, untouched(text), context) ?? untouched(text);
  const changes = diffIn(plain.text);
  if (changes) {
    const isAmidOutput =
      depth < MAX_DEPTH && plain.text.length - (changes.end - changes.start) > MIN_OTHER_CHARS;
    return isAmidOutput ? apart(plain, [changes], context, depth) : (applied(diff, plain, context) ?? plain);
  }
  // Whatever call printed it, a program's own data stays in it.
  const lines = splitLines(plain.text);
  const isCode = !/^\s{0,8}[[{<]/.test(plain.text) && looksLikeCode(lines);
  const clean = (!isCode && applied(blob, plain, context)) || plain;
  const hasFalseColumns = isCode || shareOf(lines, (line) => NOT_A_ROW.test(line)) >= 0.3;
  const whole = firstOf(
    BY_CONTENT.filter((it) => it !== table || !hasFalseColumns),
    clean,
    context,
  );
  const shortened = (partial: PartialView): PartialView =>
    (!isCode && applied(prefixes, partial, context)) || partial;
  if (whole?.steps.some((step) => step.compressor !== "log")) return whole;
  if (whole?.steps.every((step) => step.omitted.length === 0)) return shortened(whole);
  if (whole) {
    if (whole.text.length < MIN_UNPREFIXED_SHARE * clean.text.length) return whole;
    // A thinned log keeps its lines whole, for the model to search the original by. It has to be the shorter for that.
    const complete = shortened(clean);
    return complete.text.length <= whole.text.length ? complete : whole;
  }
  const documents = mayOpen ? documentsIn(clean.text) : [];
  if (documents.length === 0 || documents.length > MAX_DOCUMENTS) return shortened(clean);
  const rest = around(clean.text, documents).join("");
  const isMixed = rest.trim() ? !looksLikeCode(splitLines(rest)) : documents.length > 1;
  return isMixed ? apart(clean, documents, context, depth) : clean;
}

/** Mixed output: routes each span, and each stretch between them, on its own. */
function apart(
  { text, steps }: PartialView,
  spans: readonly CharRange[],
  context: CallContext,
  depth: number,
): PartialView {
  const parts = around(text, spans).flatMap((piece, i) =>
    spans[i] ? [piece, text.slice(spans[i].start, spans[i].end)] : piece,
  );
  const views = parts.map((part, i) => {
    const view = onOwnLines(part, byContent(part, context, depth + 1));
    // An opened text stands below its envelope, and the output that follows would seem to belong to it.
    const runsOn =
      i % 2 === 1 &&
      view.steps[0]?.compressor === "json" &&
      depth + 1 < MAX_DEPTH &&
      literalsIn(part).length > 0;
    const isFollowed = i < parts.length - 2 || parts.at(-1)?.trim();
    return runsOn && isFollowed
      ? { ...view, text: `${view.text}\n${marker("end of the unescaped text")}` }
      : view;
  });
  return joined([{ text: "", steps }, ...views]);
}

/** Restores the line breaks at a text's ends, which keep it apart from its neighbours. */
function onOwnLines(text: string, partial: PartialView): PartialView {
  const before = /^\r?\n/.test(text) && !/^\r?\n/.test(partial.text) ? "\n" : "";
  const after = text.endsWith("\n") && !partial.text.endsWith("\n") ? "\n" : "";
  return { ...partial, text: before + partial.text + after };
}

/** The shortest view of one stretch of content. */
export function route(text: string, context: CallContext): PartialView {
  const own = byContent(text, context, 0);
  // Earlier results are in the request as views, so a repeat may show in either form.
  const asView = applied(repeats, own, context) ?? own;
  const asSent = own.steps.length ? applied(repeats, untouched(text), context) : undefined;
  const handicap = asView.steps.some((step) => step.omitted.length) ? LOSS_CHARS : 0;
  const best = asSent && asSent.text.length <= asView.text.length + handicap ? asSent : asView;
  return onOwnLines(text, (hasGutter(own.text, context.call) && applied(gutter, best, context)) || best);
}

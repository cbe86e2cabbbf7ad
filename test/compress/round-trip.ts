// Proves that a lossless view decodes to its original. Each compressor's step is read back by a decoder that shares
// no code with it, and the steps must then account for the whole view. The differences that are allowed here are
// those that docs/compression.md lists under "What lossless means".
import assert from "node:assert/strict";
import { stripVTControlCharacters } from "node:util";
import { diff } from "../../src/compress/diff.ts";
import { html } from "../../src/compress/html/index.ts";
import { compress } from "../../src/compress/index.ts";
import { json } from "../../src/compress/json/index.ts";
import { log } from "../../src/compress/log/index.ts";
import { terminal } from "../../src/compress/log/terminal.ts";
import { gutter, prefixes } from "../../src/compress/prefixes/index.ts";
import { prose } from "../../src/compress/prose/index.ts";
import { repeats } from "../../src/compress/repeats/index.ts";
import { search } from "../../src/compress/search/index.ts";
import { table } from "../../src/compress/table/index.ts";
import * as text from "./decode-text.ts";
import { decodeCut } from "./json/decode.ts";
import { decodeTables, unpadded } from "./table/decode.ts";

const withPlainEnds = (it) => it.replace(/^\uFEFF/, "").replace(/\r+\n/g, "\n");
const withoutSpaces = (it) => it.replace(/\s+/g, "");
const withoutGutterPadding = (it) => it.replace(/^ +(?=\d+[\t→]|\d+ ?\|)/gm, "");
const same = (decoded, original, allowing = (it) => it) =>
  assert.equal(allowing(withPlainEnds(decoded)), allowing(withPlainEnds(original)));

function checkSearch(view, original) {
  if (view.includes("[trimtab: lines that start with a size"))
    return same(text.decodeLongListing(view), original, (it) => it.replace(/ +/g, " "));
  const lines = withPlainEnds(original).split("\n");
  // A match that a client printed with a short path comes back with the full one of its context.
  const hits = text.decodeHits(view).split("\n");
  if (
    hits.length === lines.length &&
    view !== original &&
    hits.every((hit, at) => hit === lines[at] || hit.endsWith(`/${lines[at]}`))
  )
    return;
  if (/^[│| ]*(?:[├└]─|[|`+]--)/m.test(original)) {
    const isNarrow = /[├└]─┬|^\+--/m.test(original);
    const depthOf = (drawing) => (isNarrow ? drawing.length / 2 - 1 : drawing.length / 4);
    return same(
      view,
      original.replace(/^[│| \u00a0]*(?:[├└]─[─┬]|[|`+]--) /gm, (drawing) => "  ".repeat(depthOf(drawing))),
    );
  }
  // `ls -R` comes back as paths, in whatever columns it was printed.
  const blocks = lines
    .join("\n")
    .replace(/^(\S+?)\/?:\n((?:.+\n?)+)/gm, (block, folder, names) =>
      view.includes(block.trimEnd())
        ? block
        : names.replace(/\S+\s*/g, (name) => `${folder}/${name.trim()}\n`),
    );
  const paths = (all) => all.filter(Boolean).sort();
  assert.deepEqual(paths(text.decodeListing(view)), paths(blocks.split("\n")));
}

const CHECKS = [
  [
    terminal,
    (view, original) => same(view, original, (it) => stripVTControlCharacters(it).replaceAll("\r", "\n")),
  ],
  [log, (view, original) => same(text.decodeRuns(view), original)],
  [prefixes, (view, original) => assert.equal(text.decodePrefixes(view), original)],
  [
    gutter,
    (view, original) =>
      assert.equal(
        view.replace(/^\d+\t/gm, (it) => it.padStart(7)),
        original.replace(/^\d+\t/gm, (it) => it.padStart(7)),
      ),
  ],
  [
    diff,
    (view, original) => same(text.decodeDiff(withPlainEnds(view)), text.decodeDiff(withPlainEnds(original))),
  ],
  [prose, (view, original) => same(text.decodePassages(view), original, withoutSpaces)],
  [
    html,
    (view, original) =>
      same(text.decodeSnapshot(view), original, (it) => it.replace(/^( *)(?:- )?(.*?):?$/gm, "$1$2")),
  ],
  [search, checkSearch],
  [json, (view, original) => assert.deepEqual(...decodeCut(view, original))],
  [
    table,
    (view, original) =>
      same(
        decodeTables(view, withPlainEnds(original)),
        original,
        view.includes("tabs for padding]") ? unpadded : undefined,
      ),
  ],
  [repeats, (view, original, calls) => same(text.decodeRepeats(view, calls), original, withoutGutterPadding)],
] as const;

/** Puts the texts that stand below an envelope back into it, innermost first. */
function withTextsInside(view) {
  const [first, ...following] = view.split("\n[trimtab: end of the unescaped text]");
  if (following.length) return [first, ...following].map(withTextsInside).join("");
  const below = /^([\s\S]*)\[trimtab: (?:text below|a JSON string), [^\]]*\](.*)\n([\s\S]*)$/;
  const named = /^([\s\S]*)\n\[trimtab: (text [a-d]\d), [^\]]*\]\n([\s\S]*)$/;
  const [, before, rest, inner] = below.exec(view) ?? [];
  const [, above, name, last] = named.exec(view) ?? [];
  if (name && !(inner?.length < last.length)) {
    const at = above.lastIndexOf(`[trimtab: ${name}]`);
    return withTextsInside(above.slice(0, at) + last + above.slice(at + `[trimtab: ${name}]`.length));
  }
  return inner === undefined
    ? view
    : withTextsInside(before.replace(/\[trimtab: text below[^\]]*\](?=.*$)/g, () => inner) + inner + rest);
}

/** A text whatever its escapes, quotes and spacing. That an opened text keeps those is tested with the router. */
const withoutEscapes = (it) =>
  it
    .replace(/\\+(?:u([\da-f]{4})|x([\da-f]{2})|U([\da-f]{8}))/g, (_, ...codes) =>
      String.fromCodePoint(Number.parseInt(codes.find(Boolean), 16)),
    )
    .replace(/\\+[nrt]|[\s"'\\]/g, "");

/** Makes the lossless view of a text and throws unless it decodes. Returns the view, if there is one. */
export function provenView(original, context = {}, calls: text.Seen[] = []) {
  const steps: { input: string; output: string; check: (view, original, calls) => void }[] = [];
  const restorers = CHECKS.map(([compressor, check]) => {
    const real = compressor.compress;
    compressor.compress = (input, given) => {
      const view = real(input, given);
      if (view && view.text !== input) steps.push({ input, output: view.text, check });
      return view;
    };
    return () => Object.assign(compressor, { compress: real });
  });
  const failures: unknown[] = [];
  const view = compress(original, {
    ...context,
    level: "lossless",
    onFailure: (_, error) => failures.push(error),
  });
  for (const restore of restorers) restore();
  assert.deepEqual(failures, []);
  if (!view) return undefined;

  assert.equal(view.loss, "none");
  let undone = view.text;
  for (const { input, output, check } of steps.reverse()) {
    if (!undone.includes(output.trimEnd())) continue;
    check(output, input, calls);
    // An envelope has to stay on one line, since its text starts on the next.
    const isEnvelope = input.includes('"[trimtab: text below') && !output.trimEnd().includes("\n");
    undone = undone.replace(output.trimEnd(), () =>
      isEnvelope ? input.replace(/\r?\n/g, "") : input.trimEnd(),
    );
  }
  const closed = withTextsInside(undone);
  same(closed, original, closed === undone ? (it) => it.replace(/\s*\n/g, "\n").trim() : withoutEscapes);
  return view;
}

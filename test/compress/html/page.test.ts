import * as fc from "fast-check";
import { expect, test } from "vitest";
import { html } from "../../../src/compress/html/index.ts";

const FILLER = "A kettle boils water for tea. ".repeat(10).trim();
const page = (main, outside = "") => `<!DOCTYPE html>
<html><head><title>Kettles &amp; pots</title><script>${"track('<p>');".repeat(200)}</script></head>
<body><nav><a href="/shop">Shop</a></nav>${outside}<main><p>${FILLER}</p>${main}</main><footer>Imprint</footer></body></html>`;
const viewOf = (text, context = {}) => html.compress(text, { level: "balanced", ...context });
const markdownOf = (main) => viewOf(page(main)).text.split(`${FILLER}\n\n`)[1];

test("a page becomes its title and main content, with any alert, and says that the rest is gone", () => {
  const view = viewOf(
    page("<div hidden>Secret</div>", '<div role="alert">Payment failed</div><p>Advert</p>'),
  );
  expect(view.text).toBe(`Title: Kettles & pots\n\nPayment failed\n\n${FILLER}`);
  expect(view.loss).toBe("recoverable");
});

test.each([
  ["headings", '<h2>Use <a href="#use">#</a></h2>', "## Use"],
  ["links", '<p>See<a href="/a?b=1&amp;c=2"> the\n guide</a>.</p>', "See [the guide](/a?b=1&c=2)."],
  ["struck and raised text", "<p><del>$20</del> for 10<sup>3</sup></p>", "~~$20~~ for 10^3"],
  ["nested lists", '<ol start="3"><li>Fill<ul><li>cold</ul><li>Boil</ol>', "3. Fill\n   - cold\n4. Boil"],
  [
    "code",
    '<pre class="language-py"><b>if</b> a &lt; b:\n\n    go()</pre>',
    "```py\nif a < b:\n\n    go()\n```",
  ],
  ["code with an element per line", "<pre><div>one</div><div>  ```</div></pre>", "````\none\n  ```\n````"],
  [
    "tables with spans",
    '<table><tr><th>A<th>B<th>C<tr><td rowspan="2">x<td colspan="2">a|b<tr><td>1<td>2</table>',
    "|A|B|C|\n|-|-|-|\n|x|a\\|b|<|\n|^|1|2|",
  ],
  [
    "forms",
    '<form action="/buy"><input name="n" class="x"><button id="go">Buy</button></form>',
    '<form action="/buy"> <input name="n"> <button id="go">Buy',
  ],
])("%s survive as Markdown", (_, markup, markdown) => {
  expect(markdownOf(markup)).toBe(markdown);
});

const fraction = (top, bottom) => `<mfrac><mn>${top}</mn><mn>${bottom}</mn></mfrac>`;

test.each([
  [`<math>${fraction(1, 2)}</math> cup`, "1/2 cup"],
  [`<math><mn>2</mn>${fraction(1, 2)}</math>`, "2 1/2"],
  ["<math><msup><mn>10</mn><mn>3</mn></msup></math> mg", "10^3 mg"],
  [
    "<math><mfrac><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><msqrt><mn>2</mn></msqrt></mfrac></math>",
    "(a+b)/(sqrt(2))",
  ],
  ["<math><mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr></mtable></math>", "[1, 2]"],
  [
    `<span class="katex-mathml"><math><semantics>${fraction(1, 2)}<annotation encoding="application/x-tex">\\frac12</annotation></semantics></math></span><span class="katex-html">21</span>`,
    "$\\frac12$",
  ],
  ['<script type="math/tex">x < 2</script>', "$x < 2$"],
  ["101<sub>2</sub> and 2<sup>n+1</sup> and x<sup>2</sup>5", "101_2 and 2^(n+1) and x^(2)5"],
  ['$<span class="whole">12</span><span class="cents">99</span>', "$12 99"],
  ['<span style="text-decoration: line-through">$20</span> $15', "~~$20~~ $15"],
  ['<svg aria-label="Not included"><path/></svg> Backups', "[Not included] Backups"],
  ["<svg><title>Passed</title></svg> Lint", "[Passed] Lint"],
  ['<i class="fa-solid fa-xmark"></i> Backups', "[icon: xmark] Backups"],
  ['<i class="fa fa-home"></i> Home', "Home"],
  ['<span role="img" aria-label="3 of 5 stars">★★★★★</span>', "★★★★★ [3 of 5 stars]"],
  ['Disk <progress value="97" max="100"></progress>', "Disk [97 of 100]"],
  ['<abbr title="milligram">mg</abbr>', "mg (milligram)"],
  [
    '<table><tr><th>A<th>B<th>C<tr><td><svg><use href="#icon-star"/></svg><td><img src="/i/no.png"><td><svg></svg></table>',
    "|A|B|C|\n|-|-|-|\n|[icon: star]|[icon: no]|[icon]|",
  ],
  ["<table><tr><th>Weight<td>2 kg<tr><th>Height<td>3 m</table>", "|Weight|2 kg|\n|Height|3 m|"],
  ['<ol reversed><li>Bronze<li>Silver<li value="0">None</ol>', "3. Bronze\n2. Silver\n0. None"],
])("%s keeps its meaning", (markup, markdown) => {
  expect(markdownOf(markup)).toBe(markdown);
});

test("response headers before a page, and a client's notice after a cut one, stay", () => {
  const cut = page(`<script>${"x();".repeat(500)}`).replace(/<\/main>.*/, "\n[truncated: 90 kB more]");
  const { text } = viewOf(`HTTP/2 404\nserver: demo\n\n${cut}`);
  expect(text).toMatch(/^HTTP\/2 404\nserver: demo\n\nTitle: .*\[truncated: 90 kB more\]$/s);
});

test("CRLF and a byte-order mark change nothing", () => {
  const text = page("<pre>a\nb</pre>");
  expect(viewOf(`\uFEFF${text.replaceAll("\n", "\r\n")}`)).toEqual(viewOf(text));
});

test.each([
  ["in lossless mode", page(""), { level: "lossless" }],
  [
    "from the developer's own server",
    page(""),
    { call: { name: "Bash", input: { command: "curl localhost:3000" } } },
  ],
  ["with line numbers", page("").replace(/^/gm, "  1\t"), {}],
  ["in a program's string", `PAGE = """\n${page("")}"""`, {}],
  ["as a template", page("{% if user %}Hi{% endif %}"), {}],
  ["with nothing but scripts", page("").replace(FILLER, ""), {}],
  ["nested without end", page("<div>".repeat(50_000)), {}],
])("a page %s stays exact", (_, text, context) => {
  expect(viewOf(text, context)).toBeUndefined();
});

test("however the main content is marked up, its words all stay, in order, and none is added", async () => {
  const tag = fc.constantFrom(
    ..."p div ul ol li b a code pre table tr td h2 blockquote span button sup".split(" "),
  );
  const piece = fc.oneof(
    tag.map((name) => `<${name}>`),
    tag.map((name) => `</${name}>`),
    fc.constant("WORD"),
  );
  await fc.assert(
    fc.property(fc.array(piece, { maxLength: 40, size: "max" }), (pieces) => {
      const markup = pieces.map((text, at) => (text === "WORD" ? ` w${at} ` : text)).join("");
      expect(viewOf(page(markup)).text.match(/w\d+/g)).toEqual(markup.match(/w\d+/g));
    }),
    { seed: 11, numRuns: 400 },
  );
});

import { hash } from "node:crypto";
import { expect, test } from "vitest";
import { keptLines, program, read, shown, times } from "./conversation.ts";

const noise = Buffer.concat(times(200, (i) => hash("sha256", String(i), "buffer")));
const png = Buffer.concat([Buffer.from("\x89PNG", "latin1"), noise]).toString("base64");
const NOTE = "[trimtab: base64 PNG image, 6404 bytes]";
const body = (view: string) => view.slice(view.indexOf("\n") + 1);

test("a blob becomes its type and size, under a ref, and the text around it stays", () => {
  const view = shown(`Saved data:image/png;base64,${png} to the report.`);
  expect(view).toMatch(/^\[trimtab: this view omits 1 blob.* ref=r\d+\]\n/);
  expect(body(view)).toBe(`Saved data:image/png;base64,${NOTE} to the report.`);
});

test.each(["\n", "\r\n"])("base64 wrapped with %j is one blob", (ending) => {
  const wrapped = png.replace(/.{76}/g, `$&${ending}`);
  expect(body(shown(`BEGIN${ending}${wrapped}${ending}Done${ending}`))).toBe(
    `BEGIN${ending}${NOTE}${ending}Done${ending}`,
  );
});

test("JSON around a blob stays JSON", () => {
  expect(JSON.parse(body(shown(JSON.stringify({ name: "logo", data: png }))))).toEqual({
    name: "logo",
    data: NOTE,
  });
});

test("hex and raw binary are blobs too", () => {
  expect(shown(noise.toString("hex"))).toContain("[trimtab: hex data, 6400 bytes]");
  expect(keptLines(shown(`$ cat a.out\n${noise.toString("utf8")}\nexit 0`)).join("\n").length).toBeLessThan(
    400,
  );
});

test.each([
  ["a list of hashes", times(80, (i) => hash("sha256", String(i))).join("\n"), undefined],
  ["a gene sequence", [...noise].map((byte) => "ACGT"[byte % 4]).join(""), undefined],
  ["a web token", `eyJhbGciOiJSUzI1NiJ9.${noise.toString("base64url")}.c2ln`, undefined],
  ["a program's constant", [...program(10), `const logo = "${png}";`].join("\n"), undefined],
  ["a file that may be edited", `logo: ${png}`, read("values.yaml")],
])("%s stays", (_, text, call) => {
  expect(shown(text, { call })).toBe(text);
});

test("a blob stays in lossless mode", () => {
  expect(shown(png, { level: "lossless" })).toBe(png);
});

import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { ROOT } from "../../cli/package.ts";

const read = (path: string) => readFileSync(join(ROOT, path), "utf8");
const withoutFences = (text: string) => text.replace(/^ *(`{3,}).*?^ *\1/gms, "");

/** The anchors that GitHub gives a page's headings. A repeated one gets a number. */
function anchorsOf(text: string): string[] {
  const slugs = [...withoutFences(text).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, "")
      .replaceAll(" ", "-"),
  );
  return slugs.map((slug, index) => {
    const repeats = slugs.slice(0, index).filter((earlier) => earlier === slug).length;
    return repeats > 0 ? `${slug}-${repeats}` : slug;
  });
}

function resolves(page: string, link: string): boolean {
  const [file, anchor] = link.split("#").map(decodeURIComponent);
  const target = file ? join(dirname(page), file) : page;
  return existsSync(join(ROOT, target)) && (anchor === undefined || anchorsOf(read(target)).includes(anchor));
}

function brokenLinks(page: string, text = read(page)): string[] {
  const prose = withoutFences(text).replace(/`[^`\n]*`/g, "");
  const links = [...prose.matchAll(/\]\(([^)\s]+)/g)].map(([, link]) => link);
  return links.filter((link) => !/^[a-z]+:/.test(link) && !resolves(page, link));
}

const pages = globSync("docs/*.md", { cwd: ROOT });

it.each(["README.md", ...pages])("has no broken link or anchor in %s", (page) => {
  expect(brokenLinks(page)).toEqual([]);
});

it("notices a missing page and a missing heading", () => {
  const text = "[a](gone.md), [b](teams.md#gone), [c](#gone), [d](teams.md#keys) and `[e](code.md)`";
  expect(brokenLinks("docs/data.md", text)).toEqual(["gone.md", "teams.md#gone", "#gone"]);
});

it("links to every page from the README", () => {
  expect(pages.filter((page) => !read("README.md").includes(`](${page}`))).toEqual([]);
});

it("has every page that a comment or a message names", () => {
  const sources = globSync("{src,cli,simulator,bench,scripts}/**/*.{ts,tsx}", { cwd: ROOT });
  const named = sources.flatMap((source) => read(source).match(/\bdocs\/[\w-]+\.md/g) ?? []);
  expect(named).toContain("docs/operations.md");
  expect(named.filter((page) => !pages.includes(page))).toEqual([]);
});

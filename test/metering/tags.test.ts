import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { repoOf } from "../../src/agents/checkout.ts";
import { clockTimeOf, dayOf, startOfDay } from "../../src/days.ts";
import { canonicalTags, formatTags, parseTags, TAG_NAME } from "../../src/tenancy/tags.ts";

describe("tags", () => {
  const parse = (text) => parseTags(text, "The header");

  it("are read as people write them", () => {
    expect(parse(" Team = search,, pr=41, note=a%2Cb=c, share=100%,")).toEqual({
      team: "search",
      pr: "41",
      note: "a,b=c",
      share: "100%",
    });
    expect(canonicalTags(parse("b=2,constructor=3,a=1"))).toBe('{"a":"1","b":"2","constructor":"3"}');
  });

  it.each([
    ["team", "The tag team has no value"],
    ["team=a, TEAM=b", "given twice"],
    ["cost centre=4", "A tag's name"],
    ["a=%0A1%0A2", "control character"],
    [`a=${"x".repeat(201)}`, "more than 200 characters"],
    [Array.from({ length: 11 }, (_, n) => `t${n}=1`).join(), "at most 10 tags"],
  ])("refuse %s and say why", (text, reason) => {
    expect(() => parse(text)).toThrow(reason);
  });

  it("in a filter ask for untagged requests only with an equals sign", () => {
    const filter = (text) => parseTags(text, "The filter", { emptyAllowed: true });
    expect(filter("team=")).toEqual({ team: "" });
    expect(() => filter("team")).toThrow("Write it as team=VALUE");
  });

  it("come back unchanged from their written form", () => {
    const name = fc.stringMatching(TAG_NAME).filter((each) => each !== "repo");
    const value = fc.stringMatching(/^[!-~é字]([ -~é字]{0,20}[!-~])?$/);
    const property = fc.property(fc.dictionary(name, value, { maxKeys: 10 }), (tags) => {
      expect(parse(formatTags(tags))).toEqual(tags);
    });
    fc.assert(property, { seed: 17 });
  });
});

describe("a repository's name", () => {
  it.each([
    "https://example.com/acme/shop",
    "https://example.com/Acme/Shop.git/",
    "git@example.com:acme/shop.git",
    "example.com:/acme/shop.git",
    "ssh://git@example.com:2222/acme/shop.git",
    "https://ci:to/k#e?n@x@example.com/acme/shop.git",
    "https://example.com/acme/shop.git?access_token=abc",
  ])("is the same for %s", (remote) => {
    expect(repoOf(remote)).toBe("example.com/acme/shop");
  });

  it.each(["/home/sam/shop", "C:\\Users\\sam\\shop\\", "file:///srv/git/shop.git", "../shop/.git"])(
    "is only the last folder of %s",
    (path) => expect(repoOf(path)).toBe("shop"),
  );

  it("never holds a password", () => {
    const property = fc.property(fc.string(), (password) => {
      expect(repoOf(`https://ci:${password}@example.com/acme/shop.git`)).toBe("example.com/acme/shop");
    });
    fc.assert(property, { seed: 17 });
  });
});

it.each([
  ["2026-12-01", "Asia/Kolkata", "2026-11-30T18:30"],
  ["2026-03-08", "America/Los_Angeles", "2026-03-08T08:00"],
  ["2026-03-09", "America/Los_Angeles", "2026-03-09T07:00"],
  // The clocks go from midnight to one, and in autumn from midnight back to eleven.
  ["2026-09-06", "America/Santiago", "2026-09-06T04:00"],
  ["2026-04-05", "America/Santiago", "2026-04-05T04:00"],
])("%s begins in %s at %s UTC", (day, zone, utc) => {
  const start = startOfDay(day, zone);
  expect(clockTimeOf(start, "UTC")).toBe(`${utc}:00`);
  expect([dayOf(start - 1, zone) < day, dayOf(start, zone)]).toEqual([true, day]);
});

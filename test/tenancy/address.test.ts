import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { guardAddress } from "../../src/tenancy/address.ts";
import { checkModel } from "../../src/tenancy/models.ts";

// The guard only parses: nothing here opens a connection.
function allows(address, rules = {}) {
  try {
    return guardAddress(rules, "url", address) instanceof URL;
  } catch (error) {
    if (error.code !== "address_not_allowed") throw error;
    return false;
  }
}

describe("the address guard", () => {
  it.each([
    "https://api.example.com",
    "https://llm.example.com:8443/v1",
    "https://EXAMPLE.com./x",
    "https://bücher.example",
  ])("allows %s", (address) => expect(allows(address)).toBe(true));

  it.each([
    "http://api.example.com",
    "ftp://api.example.com",
    "file:///etc/hosts",
    "api.example.com",
    "",
    "https://user:password@api.example.com",
    "https://api.example.com@127.0.0.1",
    "https://localhost",
    "https://LOCALHOST.",
    "https://ｌｏｃａｌｈｏｓｔ",
    "https://app.localhost..",
    "https://printer.local",
    "https://db.internal",
    "https://vllm.default.svc",
    "https://intranet",
    "https://127.1",
    "https://0x7f.0.0.1",
    "https://127。0。0。1",
    "https://[::1]",
    "https://[::ffff:10.0.0.1]",
  ])("refuses %s", (address) => expect(allows(address)).toBe(false));

  it("refuses every IP address, however it is spelled", async () => {
    const spellings = (n) => [n, `0x${n.toString(16)}`, `0${n.toString(8)}`, `${n >>> 24}.${n % 2 ** 24}`];
    const hosts = fc.oneof(
      fc.ipV4Extended(),
      fc.ipV6().map((address) => `[${address}]`),
      fc.integer({ min: 0, max: 2 ** 32 - 1 }).chain((n) => fc.constantFrom(...spellings(n))),
    );
    await fc.assert(
      fc.property(hosts, (host) => !allows(`https://${host}/v1`)),
      { seed: 1, numRuns: 500 },
    );
  });

  it("makes an exception for exactly the origins that the operator lists", () => {
    const rules = { TRIMTAB_ALLOW_PRIVATE_UPSTREAMS: "http://127.0.0.1:8000/, https://vllm.internal" };
    expect(allows("http://127.0.0.1:8000/v1", rules)).toBe(true);
    expect(allows("https://vllm.internal", rules)).toBe(true);
    expect(allows("http://127.0.0.1:8001", rules)).toBe(false);
    expect(allows("http://127.0.0.1:8001", { TRIMTAB_ALLOW_PRIVATE_UPSTREAMS: "true" })).toBe(true);
    expect(allows("http://127.0.0.1:8001", { TRIMTAB_ALLOW_PRIVATE_UPSTREAMS: "false" })).toBe(false);
  });
});

describe("a model allow-list", () => {
  it("matches as the equivalent regular expression does", async () => {
    const over = (...letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 });
    const property = fc.property(over("a", "b", ".", "*"), over("a", "b", "."), (pattern, model) => {
      const check = expect(() => checkModel({ models: [pattern] }, model));
      const matches = new RegExp(`^${pattern.replaceAll(".", "\\.").replaceAll("*", ".*")}$`).test(model);
      if (matches) check.not.toThrow();
      else check.toThrow("may not call");
    });
    await fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});

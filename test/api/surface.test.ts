import { afterAll, describe, expect, it } from "vitest";
import { startGateway } from "../support/gateway.ts";

const gateway = await startGateway();
afterAll(() => gateway.stop());

describe("bad input", () => {
  async function post(body) {
    const headers = { authorization: `Bearer ${gateway.admin}` };
    const response = await fetch(`${gateway.url}/api/tenants`, {
      method: "POST",
      headers,
      body,
      duplex: "half",
    });
    return [response.status, (await response.json()).error?.message];
  }

  it.each([
    ['{"name": sk-secret', 400, /^The body is not valid JSON in UTF-8\.$/],
    [Buffer.from('{"name": "Café"}', "latin1"), 400, /not UTF-8/],
    [Buffer.from('\ufeff{"name": "a"}', "utf16le"), 400, /not UTF-8/],
    ["", 400, /^name: /],
    ["[]", 400, /^body: /],
    ['{"name": "a", "polcy": {}}', 400, /polcy/],
    ['{"name": "a", "policy": {"mode": "fast"}}', 400, /^policy\.mode: .*balanced/],
    ['{"name": "a\\u001b[2J"}', 400, /control characters/],
    [`${"[".repeat(50_000)}${"]".repeat(50_000)}`, 400, /levels deep/],
    [`"${"a".repeat(300_000)}"`, 413, /256 KB/],
  ])("is refused with its cause (%#)", async (body, status, message) => {
    expect(await post(body)).toEqual([status, expect.stringMatching(message)]);
  });

  it("limits a body that does not declare its length", async () => {
    expect((await post(new Blob([" ".repeat(300_000)]).stream()))[0]).toBe(413);
  });

  it("accepts a body saved with a byte-order mark and CRLF", async () => {
    expect((await post('\ufeff{\r\n"name": "Windows"\r\n}\r\n'))[0]).toBe(201);
  });

  it("refuses a misspelt filter, rather than report on everything", async () => {
    const { status, body } = await gateway.api("GET", "/api/usage?keyid=a", { token: gateway.key });
    expect([status, body.error.message]).toEqual([400, expect.stringMatching(/no keyid.* keyId/)]);
  });

  it("answers an unknown route or method in the same shape", async () => {
    expect((await gateway.api("GET", "/api/nothing")).body.error.code).toBe("not_found");
    const { status, headers } = await gateway.api("DELETE", "/api/tenants");
    expect([status, headers.get("allow")]).toEqual([405, "POST, GET"]);
  });
});

describe("the OpenAPI document", () => {
  it("has distinct operation ids, references that resolve, and patterns without JavaScript's flags", async () => {
    const { body } = await gateway.api("GET", "/api/openapi.json", { token: "" });
    const valuesOf = (name) =>
      [...JSON.stringify(body).matchAll(new RegExp(`"${name}":"([^"]*)"`, "g"))].map((match) => match[1]);
    expect(new Set(valuesOf("operationId")).size).toBe(Object.values(body.paths).flatMap(Object.keys).length);
    for (const ref of valuesOf("\\$ref"))
      expect(body.components.schemas).toHaveProperty(ref.split("/").at(-1));
    expect(valuesOf("pattern").filter((pattern) => /\/[a-z]+$/.test(pattern))).toEqual([]);
  });
});

// What a tenant's collector receives, decoded with code generated from OTLP's own .proto files.
import schema from "@opentelemetry/otlp-proto-exporter-base/build/src/generated/root.js";
import { afterAll, beforeEach, expect, it } from "vitest";
import { trimtab } from "../support/command.ts";
import { signIn } from "../support/pages.ts";
import { startReceiver } from "../support/receiver.ts";
import { bash, eventually, MINUTE, retrieval, SYSTEM, source, startStage } from "../support/stage.ts";
import { dumpDatabase } from "../support/team.ts";

const { ExportTraceServiceRequest } = schema.opentelemetry.proto.collector.trace.v1;
const [SERVER, CLIENT, ERROR] = [2, 3, 2];
const [TRACE, CALLER] = ["4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"];

const receiver = await startReceiver();
const { sim, gateway, team, agent, begun, allRows, post } = await startStage({
  vars: { TRIMTAB_ALLOW_PRIVATE_UPSTREAMS: receiver.url },
});
afterAll(() => receiver.stop());
beforeEach(() => {
  receiver.requests.length = 0;
  receiver.answer.status = 200;
});

function spansIn({ bytes }) {
  const hex = (id) => Buffer.from(id ?? []).toString("hex");
  const [{ scopeSpans }] = ExportTraceServiceRequest.decode(bytes).resourceSpans;
  const plain = (value) => (value.value === "intValue" ? Number(value.intValue) : value[value.value]);
  return scopeSpans[0].spans.map((span) => ({
    name: span.name,
    kind: span.kind,
    status: span.status.code,
    trace: hex(span.traceId),
    id: hex(span.spanId),
    parent: hex(span.parentSpanId),
    startedAt: Math.round(Number(span.startTimeUnixNano) / 1e6),
    ...Object.fromEntries(span.attributes.map(({ key, value }) => [key, plain(value)])),
  }));
}

async function monitored(policy = {}) {
  const tenant = await team(policy);
  await tenant.must("PUT", "/collector", {
    url: `${receiver.url}/`,
    headers: { Authorization: "Bearer made-up" },
  });
  return tenant;
}

it("each request and attempt is a span in the caller's trace, with figures and tags and no content", async () => {
  const tenant = await monitored();
  const headers = { traceparent: `00-${TRACE}-${CALLER}-01`, "x-trimtab-tags": "team=search" };
  const client = await begun({ protocol: "anthropic", tenant, headers }, undefined, "A confidential task.");
  sim.queue((seen) => ({ calls: [retrieval(seen)] }), { calls: [bash("echo confidential")] });
  await client.step();
  sim.queue({ fault: { type: "status", status: 400 } });
  await expect(
    agent({ protocol: "chat", tenant, headers: { traceparent: "nonsense" } }).say("Hi."),
  ).rejects.toThrow();
  await agent({ protocol: "anthropic" }).say("Another tenant's.");
  const [, row, refused] = await allRows(tenant);

  expect(receiver.requests[0]).toMatchObject({
    path: "/v1/traces",
    headers: { authorization: "Bearer made-up", "content-type": "application/x-protobuf" },
  });
  const spans = receiver.requests.flatMap(spansIn);
  expect(spans).toHaveLength(7);
  const [request, ...attempts] = spans.filter((span) => span["trimtab.request.id"] === row.id);
  expect(row.savedUsd).toBeGreaterThan(0);
  expect(request).toMatchObject({
    kind: SERVER,
    trace: TRACE,
    parent: CALLER,
    startedAt: Date.parse(row.at),
    "gen_ai.conversation.id": row.conversationId,
    "trimtab.cost_usd": row.costUsd,
    "trimtab.saved_usd": row.savedUsd,
    "trimtab.tag.team": "search",
  });
  expect(attempts).toMatchObject(
    ["request", "retrieval"].map((purpose) => ({
      name: `chat ${row.model}`,
      kind: CLIENT,
      trace: TRACE,
      parent: request.id,
      "gen_ai.provider.name": "anthropic",
      "trimtab.attempt.purpose": purpose,
    })),
  );
  const total = (name) => attempts.reduce((sum, span) => sum + span[name], 0);
  expect(total("gen_ai.usage.input_tokens")).toBe(
    row.usage.input + row.usage.cacheRead + row.usage.cacheWrite,
  );
  expect(total("trimtab.attempt.cost_usd")).toBeCloseTo(row.costUsd, 9);

  expect(spans.filter((span) => span["trimtab.request.id"] === refused.id)).toMatchObject([
    { status: ERROR, "error.type": "400", parent: "", trace: expect.not.stringMatching(TRACE) },
    { status: ERROR, "error.type": "400", "gen_ai.provider.name": "openai" },
  ]);
  expect(receiver.requests.map(({ body }) => body).join()).not.toMatch(/confidential/);
  expect(JSON.stringify(await dumpDatabase(gateway))).not.toContain("Bearer made-up");
});

it("a request for embeddings is not called a chat", async () => {
  const body = JSON.stringify({ model: "text-embedding-3-small", input: "Hello" });
  const tenant = await monitored();
  const headers = { "x-trimtab-key": tenant.key, authorization: "Bearer sk-made-up" };
  await (await post("/v1/embeddings", body, headers)).text();
  await eventually(() => receiver.requests).toHaveLength(1);
  expect(spansIn(receiver.requests[0])[1]).toMatchObject({
    name: "embeddings text-embedding-3-small",
    "gen_ai.operation.name": "embeddings",
  });
});

it("requests that end together share a batch, and a collector that fails is retried once and then rested", async () => {
  const tenant = await monitored();
  receiver.answer.status = 503;
  const ask = () => agent({ protocol: "chat", tenant }).say("Hi.");
  await Promise.all([ask(), ask(), ask()]);
  await gateway.settled();
  await ask();
  expect(await allRows(tenant)).toMatchObject(Array(4).fill({ outcome: "complete" }));
  expect(receiver.requests.map((each) => spansIn(each).length)).toEqual([6, 6]);
  expect((await tenant.must("GET", "/collector")).collector.lastResult).toBe("HTTP 503");

  receiver.answer.status = 200;
  await gateway.advanceClock(31_000, { alarms: false });
  await ask();
  await gateway.settled();
  expect((await tenant.must("GET", "/collector")).collector.lastResult).toBe("HTTP 200");
});

it("a cache renewal is a trace of its own, under its conversation's tags", async () => {
  const tenant = await monitored({ mode: "lossless", keepWarm: true });
  const headers = { "x-claude-code-session-id": "s1", "x-trimtab-tags": "team=search" };
  const client = agent({
    protocol: "anthropic",
    model: "claude-opus-5-5",
    system: SYSTEM.repeat(5),
    tenant,
    headers,
  }).user("Go.");
  for (let n = 0; n < 4; n++) {
    sim.queue({ calls: [bash(`./print ${n}`)] });
    await client.step();
    client.answer(source(n));
  }
  await gateway.advanceClock(4.5 * MINUTE, { only: "WARMER" });
  await gateway.settled();
  await eventually(() => receiver.requests.flatMap(spansIn).slice(8)).toMatchObject([
    { name: "trimtab renewal", "trimtab.tag.team": "search", "session.id": "s1" },
    { kind: CLIENT, "trimtab.attempt.purpose": "renewal" },
  ]);
});

it.each([
  [{ url: gateway.url }, /HTTPS address with a public host name/],
  [{ url: receiver.url, headers: { token: "two\nlines" } }, /printable ASCII on one line/],
  [{ url: receiver.url, headers: { Host: "other" } }, /cannot set the host/],
])("a collector is refused with the reason (%#)", async (body, reason) => {
  expect((await (await team()).call("PUT", "/collector", body)).body.error.message).toMatch(reason);
});

it("the command sets a collector with headers from the environment, and tests it", async () => {
  const options = {
    gateway: { url: gateway.url, key: (await team()).key },
    env: { OTEL_EXPORTER_OTLP_HEADERS: "authorization=Basic%20bWFkZQ==" },
  };
  const set = await trimtab(
    ["collector", "set", `${receiver.url}/otlp/v1/traces`, "--encoding", "json"],
    options,
  );
  expect(set.stdout).toMatch(/Headers +authorization\n/);
  const { stdout } = await trimtab(["collector", "test"], options);
  const [{ path, headers, body }] = receiver.requests;
  expect([path, headers.authorization]).toEqual(["/otlp/v1/traces", "Basic bWFkZQ=="]);
  expect(stdout).toContain(JSON.parse(body).resourceSpans[0].scopeSpans[0].spans[0].traceId);
});

it("the dashboard sets, tests and removes a collector, and never shows its headers again", async () => {
  const { id, key } = await team();
  const open = await signIn(gateway, id, key);
  const typed = { url: receiver.url, headers: "x-api-key=made-up" };
  const saved = await (await open("/monitoring")).press("set-collector", typed);
  expect(saved.text).toContain("Headers: x-api-key.");
  expect(saved.html).not.toContain("made-up");
  receiver.answer.status = 401;
  expect((await saved.press("test-collector")).text).toContain("did not take the span: HTTP 401");
  expect(receiver.requests[0].headers["x-api-key"]).toBe("made-up");
  expect((await saved.press("remove-collector")).text).toContain("No collector is set");
});

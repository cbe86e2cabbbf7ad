import { once } from "node:events";
import { Agent, request } from "node:http";
import { text as textOf } from "node:stream/consumers";
import { gzipSync, zstdCompressSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { envelope, MB, PATHS, PROTOCOLS, startStage } from "../support/stage.ts";

const { sim, gateway, agent, post, open } = await startStage();

describe.each(PROTOCOLS)("%s", (protocol) => {
  const path = PATHS[protocol];

  it.each([
    ["malformed JSON", 400, /not valid JSON.*byte 11/, '{"model":1,,}', {}],
    ["an empty body", 400, /not valid JSON/, "", {}],
    ["a wrong key", 401, /key/, "{}", { authorization: "Bearer tt_wrong" }],
    ["no key", 401, /x-trimtab-key/, "{}", { authorization: "Bearer sk-mine" }],
    ["an unknown mode", 400, /one of: off/, "{}", { "x-trimtab-mode": "turbo" }],
    ["an unknown encoding", 415, /Use gzip/, "{}", { "content-encoding": "lzma" }],
    ["a body that is not in its encoding", 400, /not valid gzip/, "{}", { "content-encoding": "gzip" }],
  ])("refuses %s in its own envelope", async (_, status, wording, body, headers) => {
    const response = await post(path, body, headers);
    const answer = await response.json();
    expect([response.status, answer]).toEqual([status, envelope(protocol, wording)]);
    expect(JSON.stringify([answer, gateway.logs])).not.toMatch(/tt_wrong|sk-mine/);
    expect(sim.requests).toEqual([]);
  });

  it("refuses a body that is declared to be over 32 MB, without waiting for it", async () => {
    const sending = open(path, { "content-length": 32 * MB + 1 });
    sending.write("{");
    const [response] = await once(sending, "response");
    expect([response.statusCode, JSON.parse(await textOf(response))]).toEqual([
      413,
      envelope(protocol, /32 MB/),
    ]);
    sending.destroy();
  });
});

describe("size", () => {
  it.each([
    ["gzip", gzipSync],
    ["zstd", zstdCompressSync],
  ])("a small %s body that unpacks to over 32 MB is refused", async (encoding, encode) => {
    const response = await post(PATHS.responses, encode(Buffer.alloc(33 * MB, " ")), {
      "content-encoding": encoding,
    });
    expect(response.status).toBe(413);
  });

  it("uploads that have stalled hold only what they have sent", async () => {
    const stalled = Array.from({ length: 5 }, () => open(PATHS.chat, { "content-length": 30 * MB }));
    await Promise.all(stalled.map((upload) => new Promise((sent) => upload.write("{".padEnd(MB), sent))));
    const body = JSON.stringify(agent({ protocol: "chat" }).user("Hi.").body()).padEnd(15 * MB);
    expect((await post(PATHS.chat, body)).status).toBe(200);
    for (const upload of stalled) upload.destroy();
  });
});

it.each([PATHS.chat, "/api/compress"])(
  "a large request to %s that is refused unread gets its reason, and its connection stays usable",
  async (path) => {
    const pool = new Agent({ keepAlive: true, maxSockets: 1 });
    const answers = [];
    for (let i = 0; i < 3; i++) {
      const sending = request(gateway.url + path, { method: "POST", agent: pool }).end(Buffer.alloc(3 * MB));
      const [response] = await once(sending, "response");
      await textOf(response);
      answers.push([response.statusCode, sending.reusedSocket]);
    }
    pool.destroy();
    expect(answers).toEqual([
      [401, false],
      [401, true],
      [401, true],
    ]);
  },
);

it("a WebSocket upgrade gets 426, on which Codex falls back at once", async () => {
  const headers = {
    connection: "Upgrade",
    upgrade: "websocket",
    "sec-websocket-version": 13,
    "sec-websocket-key": btoa("0123456789abcdef"),
  };
  const [response] = await once(open(PATHS.responses, headers, "GET").end(), "response");
  expect(response.resume().statusCode).toBe(426);
});

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync, zstdCompressSync } from "node:zlib";
import * as fc from "fast-check";
import { afterAll, describe, expect, it } from "vitest";
import { findLogs, readLogs } from "../../cli/logs/index.ts";

const folder = mkdtempSync(join(tmpdir(), "trimtab-logs-"));
afterAll(() => rmSync(folder, { recursive: true }));

const jsonl = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

async function read(content, name = "log.jsonl") {
  writeFileSync(join(folder, name), content);
  const problems = [];
  const files = await findLogs([join(folder, name)]);
  const conversations = await Array.fromAsync(readLogs(files, { onProblem: (p) => problems.push(p) }));
  return { conversations, problems, outlines: conversations.map(outline) };
}

function outline({ messages }) {
  const show = (block) => block.text ?? block.name ?? `${block.is_error ? "!" : "="}${block.content}`;
  return messages.map((message) => message.content.map(show).join("+")).join(" | ");
}

const timestamp = "2026-03-01T10:00:00.000Z";
const line = (uuid, parentUuid, type, content, extra = {}) => ({
  ...{ uuid, parentUuid, type, timestamp, cwd: "/repo" },
  message: { role: type, content, ...extra },
});
const reply = { id: "msg_1", model: "claude-test" };
const CLAUDE = [
  { type: "file-history-snapshot" },
  line("1", null, "user", "Prüfe\u2028das"),
  line("2", "1", "assistant", [{ type: "thinking", thinking: "hm", signature: "s" }], reply),
  line(
    "3",
    "2",
    "assistant",
    [{ type: "tool_use", id: "a", name: "Bash", input: { command: "make" } }],
    reply,
  ),
  line("4", "3", "user", [{ type: "tool_result", tool_use_id: "a", content: "no make", is_error: true }]),
  line("5", "3", "assistant", [{ type: "tool_use", id: "b", name: "Read", input: {} }], reply),
  line("6", "5", "user", [{ type: "tool_result", tool_use_id: "b", content: "text" }]),
  line("7", "6", "assistant", "Done"),
];
const CLAUDE_OUTLINE = "Prüfe\u2028das | Bash+Read | !no make+=text | Done";

describe("Claude Code", () => {
  it("joins a reply's records, even where a result came between them", async () => {
    const { conversations, outlines } = await read(jsonl(CLAUDE));
    expect(outlines).toEqual([CLAUDE_OUTLINE]);
    expect(conversations[0]).toMatchObject({ client: "claude-code", model: "claude-test", cwd: "/repo" });
    expect(conversations[0].messages[1].at).toBe(Date.parse(timestamp));
  });

  it("follows a rewind, and starts anew at a compaction", async () => {
    const { outlines } = await read(
      jsonl([
        ...CLAUDE,
        line("8", "7", "user", "Abandoned"),
        line("9", "8", "assistant", "Gone"),
        line("10", "7", "user", "Instead"),
        { uuid: "11", parentUuid: null, type: "system", subtype: "compact_boundary" },
        line("12", "11", "user", "Summary"),
      ]),
    );
    expect(outlines).toEqual([`${CLAUDE_OUTLINE} | Instead`, "Summary"]);
  });

  it("reports a damaged line, and drops only the call that it answered", async () => {
    const lines = jsonl(CLAUDE).split("\n");
    lines[4] = lines[4].slice(0, 50);
    const { outlines, problems } = await read(lines.join("\n"));
    expect(problems).toMatchObject([{ line: 5, reason: "the line is not valid JSON" }]);
    expect(outlines).toEqual(["Prüfe\u2028das | Read | =text | Done"]);
  });
});

const ITEMS = [
  { type: "message", role: "developer", content: [{ type: "input_text", text: "Be brief" }] },
  { type: "message", role: "user", content: [{ type: "input_text", text: "Go" }] },
  { type: "reasoning", encrypted_content: "x" },
  { type: "function_call", call_id: "a", name: "run", arguments: '{"cmd":"ls"}' },
  { type: "function_call_output", call_id: "a", output: "out" },
];

it("reads a Codex rollout, without the records that repeat it for the screen", async () => {
  const { conversations, outlines } = await read(
    jsonl([
      { timestamp, type: "session_meta", payload: { cwd: "/repo", base_instructions: { text: "Base" } } },
      { timestamp, type: "turn_context", payload: { model: "gpt-test" } },
      { timestamp, type: "event_msg", payload: { type: "user_message", message: "Go" } },
      ...ITEMS.map((payload) => ({ timestamp, type: "response_item", payload })),
      { timestamp, type: "compacted", payload: { message: "Summary" } },
    ]),
  );
  expect(outlines).toEqual(["Go | run | =out", "Summary"]);
  expect(conversations[0]).toMatchObject({ client: "codex", model: "gpt-test", system: "Base\n\nBe brief" });
  expect(conversations[0].messages[1].content[0].input).toEqual({ cmd: "ls" });
});

describe("Gemini CLI", () => {
  const head = { sessionId: "s", projectHash: "p" };
  const asked = { id: "1", timestamp, type: "user", content: [{ text: "Go" }] };
  const result = [{ functionResponse: { id: "a", name: "run", response: { error: "bad" } } }];
  const toolCalls = [{ id: "a", name: "run", args: {}, status: "error", result }];
  const answered = { id: "2", timestamp, type: "gemini", content: "", model: "gemini-test", toolCalls };

  it("takes each message's last version, and obeys rewinds", async () => {
    const later = { ...asked, id: "3" };
    const records = [head, asked, { ...answered, toolCalls: [] }, answered, later, { $rewindTo: "3" }];
    expect((await read(jsonl(records))).outlines).toEqual(["Go | run | !bad"]);
  });

  it("reads the older single document", async () => {
    const { conversations, outlines } = await read(
      JSON.stringify({ ...head, messages: [asked, answered] }, null, 2),
    );
    expect(outlines).toEqual(["Go | run | !bad"]);
    expect(conversations[0]).toMatchObject({ client: "gemini-cli", model: "gemini-test" });
  });
});

describe("request bodies", () => {
  const chat = [
    { role: "system", content: "Be brief" },
    { role: "user", content: "Go" },
    { role: "assistant", tool_calls: [{ id: "a", function: { name: "run", arguments: "{}" } }] },
    { role: "tool", tool_call_id: "a", content: "out" },
  ];
  const anthropic = [
    chat[1],
    { role: "assistant", content: [{ type: "tool_use", id: "a", name: "run", input: {} }] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: "a", content: "out" }] },
  ];
  const contents = [
    { role: "user", parts: [{ text: "Go" }] },
    { role: "model", parts: [{ functionCall: { name: "run", args: {} } }] },
    { role: "user", parts: [{ functionResponse: { name: "run", response: { output: "out" } } }] },
  ];

  it.each([
    { system: "Be brief", messages: anthropic, tools: [{ name: "run" }] },
    { messages: chat, tools: [{ type: "function", function: { name: "run" } }] },
    { input: ITEMS, tools: [{ type: "function", name: "run" }] },
    {
      systemInstruction: { parts: [{ text: "Be brief" }] },
      contents,
      tools: [{ functionDeclarations: [{ name: "run" }] }],
    },
  ])("reads protocol %# to the same conversation", async (body) => {
    const { conversations, outlines } = await read(JSON.stringify(body, null, 2), "body.json");
    expect(outlines).toEqual(["Go | run | =out"]);
    expect(conversations[0]).toMatchObject({ system: "Be brief", tools: [{ name: "run" }] });
  });

  it("counts successive requests of one conversation once", async () => {
    const other = { messages: [{ role: "user", content: "Other" }] };
    const { outlines } = await read(jsonl([{ messages: chat.slice(0, 2) }, other, { messages: chat }]));
    expect(outlines).toEqual(["Other", "Go | run | =out"]);
  });
});

describe("files", () => {
  const clean = jsonl(CLAUDE);

  it.each([
    ["crlf.jsonl", clean.replaceAll("\n", "\r\n")],
    ["bom.jsonl", `\ufeff\n${clean.trimEnd()}`],
    ["utf16.jsonl", Buffer.from(`\ufeff${clean}`, "utf16le")],
    ["list.json", JSON.stringify(CLAUDE, null, 1)],
    ["packed.jsonl.gz", gzipSync(clean)],
    ["packed.jsonl.zst", zstdCompressSync(clean)],
  ])("reads %s like the plain file", async (name, content) => {
    expect(await read(content, name)).toMatchObject({ outlines: [CLAUDE_OUTLINE], problems: [] });
  });

  it("goes on after a damaged first line, and one nested too deep", async () => {
    const { outlines, problems } = await read(
      `{"type":\n${'{"a":'.repeat(5000)}1${"}".repeat(5000)}\n${clean}`,
    );
    expect(outlines).toEqual([CLAUDE_OUTLINE]);
    expect(problems.map((problem) => problem.line)).toEqual([1, 2]);
  });

  it("says so when a named file is no log, a broken archive, or missing", async () => {
    expect((await read('{"name":"x"}')).problems[0].reason).toContain("holds no conversation");
    expect((await read("not gzip", "x.json.gz")).problems[0].reason).toContain("cannot be read");
    await expect(findLogs([join(folder, "absent")])).rejects.toThrow("no such file");
  });

  it("finds logs in nested folders, and reports progress up to their size", async () => {
    mkdirSync(join(folder, "tree/deep"), { recursive: true });
    writeFileSync(join(folder, "tree/deep/a.jsonl"), clean);
    writeFileSync(join(folder, "tree/notes.txt"), "notes");
    const files = await findLogs([join(folder, "tree")]);
    const progress = [];
    await Array.fromAsync(
      readLogs(files, { onProblem: expect.unreachable, onProgress: (n) => progress.push(n) }),
    );
    expect(progress.at(-1)).toBe(Buffer.byteLength(clean));
  });

  it("gives a valid history whichever records are lost, moved or mangled", async () => {
    const keys = ["message", "uuid", "parentUuid", "type", "payload", "messages", "content", "toolCalls"];
    const junk = fc.dictionary(fc.constantFrom(...keys), fc.jsonValue({ maxDepth: 2 }), { maxKeys: 2 });
    const record = fc.tuple(fc.constantFrom(...CLAUDE, ...ITEMS), junk).map(([a, b]) => ({ ...a, ...b }));
    const logs = fc.oneof(fc.shuffledSubarray(CLAUDE), fc.array(record, { maxLength: 12 }));
    const idsOf = (message, field) => (message?.content ?? []).flatMap((block) => block[field] ?? []).sort();
    await fc.assert(
      fc.asyncProperty(logs, async (records) => {
        for (const { messages } of (await read(jsonl(records))).conversations)
          for (const [index, message] of messages.entries()) {
            expect(message.role).toBe(index % 2 ? "assistant" : "user");
            expect(idsOf(message, "id")).toEqual(idsOf(messages[index + 1], "tool_use_id"));
          }
      }),
      { seed: 7, numRuns: 200 },
    );
  });
});

// Sound input of every kind, for the fuzzer to damage.
import { hash } from "node:crypto";
import { Agent, Provider } from "../../simulator/index.ts";
import { routeOf } from "../../src/protocols/routes.ts";
import { numbered, program, times, word } from "../compress/conversation.ts";

const lines = (count: number, line) => times(count, line).join("\n");
const row = (id: number) => ({ id, name: word(id), tags: ["a", id % 3], owner: { team: word(id % 2) } });
const sentence = (i: number) => `The ${word(i % 7)} must not keep ${i} of its ${word(i % 5)} for long.`;

export const SOURCE = numbered(program(40));
export const OUTPUTS = [
  SOURCE,
  lines(60, (i) => `export function ${word(i)}(a) {\n${program(8).join("\n")}\n}`),
  JSON.stringify(times(250, row), null, 1),
  lines(40, (i) => JSON.stringify(row(i))),
  JSON.stringify([{ type: "text", text: JSON.stringify(times(20, row), null, 2) }]),
  `id;name;city\r\n${lines(300, (i) => `${i};"${word(i)}, ""x""";Köln\r`)}`,
  `NAME        READY   AGE\n${lines(40, (i) => `${word(i).padEnd(12)}1/1     ${i}d`)}`,
  `Exit code 1\n${lines(250, (i) => (i % 90 ? `2026-01-05T09:00:${i % 60}Z INFO got /a/${i}` : `ERROR: ${word(i)}\n    at f (a.js:${i}:1)`))}`,
  lines(80, (i) => `src/shop/${word(i >> 3)}.ts:${i + 1}:  load(${word(i)})`),
  lines(200, (i) => `./src/${word(i >> 4)}/${word(i)}.ts`),
  `diff --git a/yarn.lock b/yarn.lock\n--- a/yarn.lock\n+++ b/yarn.lock\n@@ -1,0 +1,90 @@\n${lines(90, (i) => `+${word(i)}@1:`)}`,
  `<!doctype html><html><body><nav>Home</nav><main>${lines(30, (i) => `<div class="c"><p>${sentence(i)} <a href="/${i}">More</a></p><table><tr><td>${i}</td></tr></table></div>`)}</main></body></html>`,
  lines(
    60,
    (i) => `- generic [ref=e${i}]:\n  - link "${word(i)}" [ref=f${i}] [cursor=pointer]:\n    - /url: /${i}`,
  ),
  lines(40, (i) => `${times(5, (n) => sentence((i % 9) + n)).join(" ")}\n`),
  `data:image/png;base64,${times(60, (i) => hash("sha384", `${i}`, "base64")).join("")}`,
];

export const HIDDEN = "hidden_tool";
const WAYS = [
  ...["anthropic", "chat", "responses", "gemini"].map((protocol) => ({ protocol })),
  { protocol: "responses", codex: true },
  { protocol: "gemini", arrayStream: true },
  { protocol: "anthropic", host: "bedrock" },
  { protocol: "converse", host: "bedrock" },
  { protocol: "chat", host: "compatible" },
];

/** A request with some history, and a reply to it that has thinking, text and calls. */
async function exchangeIn(way, stream: boolean) {
  const provider = new Provider();
  const agent = new Agent({
    ...way,
    stream,
    thinking: true,
    baseUrl: "http://127.0.0.1",
    fetch: provider.fetch,
  });
  const call = (name: string) => ({ name, input: { command: "ls" } });
  agent.user("Look.");
  for (const output of [OUTPUTS[8], SOURCE, SOURCE]) {
    provider.queue({ text: "Looking.", calls: [call("bash")] });
    await agent.step();
    agent.answer(output);
  }
  provider.queue({ text: "Twice.", calls: [call(HIDDEN), call("bash")] });
  const reply = Buffer.from(await (await agent.post()).arrayBuffer());
  const { pathname, searchParams } = new URL(provider.last.path, "http://127.0.0.1");
  const { protocols } = routeOf("POST", pathname.replace("/compatible", ""), new Headers(), searchParams);
  return { protocols, pathname, request: agent.body(), reply };
}

export const STREAMED = await Promise.all(WAYS.map((way) => exchangeIn(way, true)));
export const UNSTREAMED = await Promise.all(WAYS.map((way) => exchangeIn(way, false)));

const timestamp = "2026-01-05T09:00:00.000Z";
const claude = ({ role, content }, i: number) => ({
  ...{ uuid: `${i}`, parentUuid: i ? `${i - 1}` : null, type: role, timestamp, cwd: "/repo" },
  message: { id: `m${i}`, role, content, model: "claude-test" },
});
const answered = [{ functionResponse: { id: "a", name: "run", response: { output: "ok" } } }];

/** The records of each kind of log. */
export const LOGS = [
  UNSTREAMED[0].request.messages.map(claude),
  [
    { timestamp, type: "session_meta", payload: { cwd: "/repo", base_instructions: { text: "Be brief." } } },
    { timestamp, type: "turn_context", payload: { model: "gpt-test" } },
    ...UNSTREAMED[2].request.input.map((payload) => ({ timestamp, type: "response_item", payload })),
    { timestamp, type: "compacted", payload: { message: "Summary" } },
  ],
  [
    { sessionId: "s", projectHash: "p" },
    { id: "1", timestamp, type: "user", content: [{ text: "Go" }] },
    { id: "2", timestamp, type: "gemini", toolCalls: [{ id: "a", name: "run", args: {}, result: answered }] },
    { $rewindTo: "2" },
  ],
  ...UNSTREAMED.map(({ request }) => [request]),
];

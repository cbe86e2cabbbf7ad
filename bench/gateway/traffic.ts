// Made-up coding conversations in Anthropic's format: mostly source, with searches, logs and JSON.
import { hash, randomUUID } from "node:crypto";

const WORDS = "order cart price stock user session token cache queue batch report invoice".split(" ");
const word = (seed: string): string => WORDS[hash("md5", seed, "buffer").readUInt16BE() % WORDS.length] ?? "";
const times = <T>(count: number, make: (i: number) => T): T[] =>
  Array.from({ length: count }, (_, i) => make(i));

export interface Call {
  id: string;
  name: string;
  input: object;
}

const statement = (at: string): string =>
  `  const ${word(at)}${at} = await load("${word(`a${at}`)}", ${word(`b${at}`)});`;

/** The call and its result of about 3 KB. */
export function exchange(n: number): { call: Call; result: string } {
  const id = `toolu_${randomUUID()}`;
  const shell = (command: string, lines: string[]): ReturnType<typeof exchange> => ({
    call: { id, name: "Bash", input: { command } },
    result: lines.join("\n"),
  });
  if (n % 6 === 1)
    return shell(
      `grep -rn load${n} src`,
      times(40, (i) => `src/shop/${word(`${n}${i >> 3}`)}.ts:${i}:${statement(`${n}_${i}`)}`),
    );
  if (n % 6 === 3)
    return shell(
      `./serve ${n}`,
      times(
        45,
        (i) =>
          `${new Date(n * 1e6 + i * 700).toISOString()} INFO served /${word(`${n}${i}`)}/${i} in ${i % 90}ms`,
      ),
    );
  if (n % 12 === 5) {
    const rows = times(35, (i) => ({
      id: n * 100 + i,
      name: word(`${n}${i}`),
      price: i % 97,
      open: i % 2 > 0,
    }));
    return shell(`./list ${n}`, [JSON.stringify(rows, null, 2)]);
  }
  return {
    call: { id, name: "Read", input: { file_path: `src/shop/part${n}.ts` } },
    result: times(55, (i) => `${String(i + 1).padStart(6)}\t${statement(`${n}_${i}`)}`).join("\n"),
  };
}

export function messagesOf({ call, result }: ReturnType<typeof exchange>): object[] {
  return [
    {
      role: "assistant",
      content: [
        { type: "text", text: "Next — a look." },
        { type: "tool_use", ...call },
      ],
    },
    { role: "user", content: [{ type: "tool_result", tool_use_id: call.id, content: result }] },
  ];
}

/** A history that no gateway has seen, of at least this many bytes. */
export function history(bytes: number): object[] {
  const messages: object[] = [{ role: "user", content: `Fix the checkout. ${randomUUID()}` }];
  for (let n = 0, size = 0; size < bytes; n++) {
    const next = messagesOf(exchange(n));
    messages.push(...next);
    size += JSON.stringify(next).length;
  }
  return messages;
}

export function bodyOf(messages: object[]): Buffer {
  const tools = ["Bash", "Read"].map((name) => ({
    name,
    description: name,
    input_schema: { type: "object" },
  }));
  const system = [{ type: "text", text: "You are a coding agent.", cache_control: { type: "ephemeral" } }];
  const settings = {
    model: "claude-sonnet-4-6",
    max_tokens: 1000,
    stream: true,
    cache_control: { type: "ephemeral" },
  };
  return Buffer.from(JSON.stringify({ ...settings, tools, system, messages }));
}

import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { afterAll, beforeEach, describe, expect, it } from "vitest";
import { Agent, promptTokens, startSimulator } from "../../simulator/index.ts";

const sim = await startSimulator();
const reply = {
  thinking: "Which files?",
  text: "Looking 🙂",
  calls: [{ name: "bash", input: { command: "ls" } }],
};
const messages = [{ role: "user" as const, content: "List the files." }];
const agent = () => new Agent({ protocol: "anthropic", baseUrl: sim.url, stream: true }).user("Hello.");

beforeEach(() => sim.reset());
afterAll(() => sim.stop());

describe("the makers' SDKs", () => {
  it("Anthropic's reads a stream, a count and the model list", async () => {
    const client = new Anthropic({ baseURL: sim.url, apiKey: "made-up" });
    const [{ id: model }] = (await client.models.list()).data;
    sim.queue(reply);
    const message = await client.messages.stream({ model, max_tokens: 99, messages }).finalMessage();
    expect(message.content).toMatchObject([
      { thinking: reply.thinking },
      { text: reply.text },
      reply.calls[0],
    ]);
    expect(await client.messages.countTokens({ model, messages })).toEqual({
      input_tokens: promptTokens(sim.bill().usage),
    });
  });

  it("OpenAI's reads both kinds of stream", async () => {
    const client = new OpenAI({ baseURL: `${sim.url}/v1`, apiKey: "made-up" });
    const [{ id: model }] = (await client.models.list()).data;
    sim.queue(reply, reply);
    const call = { name: "bash", arguments: '{"command":"ls"}' };
    const message = await client.chat.completions.stream({ model, messages }).finalMessage();
    expect(message).toMatchObject({ content: reply.text, tool_calls: [{ function: call }] });
    const { output } = await client.responses.stream({ model, input: messages }).finalResponse();
    expect(output).toMatchObject([{ type: "reasoning" }, { content: [{ text: reply.text }] }, call]);
  });
});

describe("faults", () => {
  it.each([
    [{ type: "status", status: 429, headers: { "retry-after": "7" } }, 429, "retry-after", "7"],
    [{ type: "redirect", location: "/elsewhere" }, 307, "location", "/elsewhere"],
    [{ type: "html" }, 502, "content-type", "text/html"],
  ])("answers with %j and bills nothing", async (fault, status, header, value) => {
    sim.fail(fault);
    const response = await agent().post();
    expect([response.status, response.headers.get(header), sim.bill().usd]).toEqual([status, value, 0]);
  });

  it.each([{ type: "reset" }, { type: "reset", afterEvents: 3 }, { type: "error_event", afterEvents: 3 }])(
    "breaks a stream with %j",
    async (fault) => {
      sim.fail(fault);
      await expect(agent().step()).rejects.toThrow(/fetch failed|terminated|overloaded_error/);
      expect(sim.last.hungUp).toBe(false);
    },
  );

  it("trickles a whole reply", async () => {
    sim.queue({ text: "Fine 🙂", fault: { type: "trickle" } });
    expect((await agent().step()).text).toBe("Fine 🙂");
  });

  it("stalls until released", async () => {
    sim.fail({ type: "stall", afterEvents: 1 });
    const body = (await agent().post()).text();
    // A later request is answered in full while this one waits.
    expect(
      await Promise.race([
        body,
        agent()
          .step()
          .then(() => "waiting"),
      ]),
    ).toBe("waiting");
    sim.release();
    expect(await body).toContain("message_stop");
  });

  it("notices a caller that hangs up", async () => {
    sim.fail({ type: "stall", afterEvents: 1 });
    await (await agent().post()).body.cancel();
    await expect.poll(() => sim.last.hungUp).toBe(true);
  });
});

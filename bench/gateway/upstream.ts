import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout } from "node:timers/promises";
import { type Call, exchange } from "./traffic.ts";

/** No model ends its reply in the packet that begins it. */
const WRITING_MS = 10;

const event = (type: string, fields: object = {}): string =>
  `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;

/** A provider that begins its answer at once and reads nothing, so that only what stands before it is timed. */
export class Upstream {
  url = "";
  /** What the next replies call, after how many text events. */
  call: Call = exchange(0).call;
  events = 3;
  /** Runs when a request has arrived whole, before it is answered. */
  onRequest: (() => Promise<void>) | undefined;
  readonly #server = createServer({ noDelay: true, keepAliveTimeout: 0 }, async (request, response) => {
    await once(request.resume(), "end");
    await this.onRequest?.();
    await this.#answer(response, Math.ceil(Number(request.headers["content-length"] ?? 4) / 4));
  });

  async listen(): Promise<this> {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
    return this;
  }

  stop(): void {
    this.#server.close().closeAllConnections();
  }

  async #answer(response: ServerResponse, tokens: number): Promise<void> {
    const { id, name, input } = this.call;
    const usage = { input_tokens: 1, cache_read_input_tokens: tokens, output_tokens: 1 };
    const message = { id: "msg_1", type: "message", role: "assistant", content: [], usage };
    const word = event("content_block_delta", { index: 0, delta: { type: "text_delta", text: "word " } });
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(event("message_start", { message }));
    await setTimeout(WRITING_MS);
    response.write(event("content_block_start", { index: 0, content_block: { type: "text", text: "" } }));
    for (let sent = 0; sent < this.events; sent++) response.write(word);
    response.end(
      event("content_block_stop", { index: 0 }) +
        event("content_block_start", { index: 1, content_block: { type: "tool_use", id, name, input: {} } }) +
        event("content_block_delta", {
          index: 1,
          delta: { type: "input_json_delta", partial_json: JSON.stringify(input) },
        }) +
        event("content_block_stop", { index: 1 }) +
        event("message_delta", {
          delta: { stop_reason: "tool_use" },
          usage: { output_tokens: this.events },
        }) +
        event("message_stop"),
    );
  }
}

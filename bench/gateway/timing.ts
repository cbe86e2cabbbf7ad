import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { setTimeout } from "node:timers/promises";
import type { Target } from "./targets.ts";
import { bodyOf, exchange, messagesOf } from "./traffic.ts";
import type { Upstream } from "./upstream.ts";

export interface Timing {
  firstByte: number;
  lastByte: number;
}

/** Real turns are seconds apart, so a gateway's work after one response is over before the next request. */
const REST_MS = 40;

export async function post({ url, headers }: Target, body: Buffer): Promise<Timing> {
  const usual = {
    "content-type": "application/json",
    "x-api-key": "sk-made-up",
    "anthropic-version": "2023-06-01",
  };
  const start = performance.now();
  const sent = request(`${url}/v1/messages`, { method: "POST", headers: { ...usual, ...headers } }).end(body);
  const [response] = (await once(sent, "response")) as [IncomingMessage];
  let [firstByte, text] = [0, ""];
  for await (const chunk of response) {
    firstByte ||= performance.now() - start;
    text += chunk;
  }
  const lastByte = performance.now() - start;
  if (!text.includes("message_stop"))
    throw new Error(`${url} answered ${response.statusCode}: ${text.slice(-300)}`);
  await setTimeout(REST_MS + lastByte);
  return { firstByte, lastByte };
}

/** Sends a history, and returns the next turn's body: that reply, and one new result. */
export async function nextTurn(
  target: Target,
  upstream: Upstream,
  past: object[],
  n: number,
): Promise<Buffer> {
  const next = exchange(1_200_000 + n);
  upstream.call = next.call;
  await post(target, bodyOf(past));
  upstream.call = exchange(n).call;
  return bodyOf([...past, ...messagesOf(next)]);
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

import { Buffer } from "node:buffer";
import { promptSizeOf } from "../planner/caching/snapshot.ts";
import type { ExchangeEvent, Progress } from "./exchange/events.ts";
import type { Parsed } from "./read/index.ts";

const KEEP_ALIVE_MS = 10_000;

function withOwnHeaders(response: Response, { plan, notices, attempts, destination }: Progress): Response {
  const { headers } = response;
  const { before, after } = promptSizeOf(plan);
  headers.set("x-trimtab-tokens-before", String(before));
  headers.set("x-trimtab-tokens-after", String(after));
  headers.set("x-trimtab-mode", plan.pins.mode);
  if (!plan.conversation.historyUpstream) headers.set("x-trimtab-conversation-id", plan.pins.conversationId);
  headers.set("x-trimtab-upstream", destination.upstream.name);
  const failed = attempts.filter(
    ({ purpose, usage, discarded }) => purpose === "request" && (!usage || discarded),
  );
  if (failed.length > 0)
    headers.set(
      "x-trimtab-failed-attempts",
      failed.map(({ upstream, status }) => `${upstream}=${status ?? 0}`).join(", "),
    );
  if (notices.length > 0) headers.set("x-trimtab-notice", notices.join(", "));
  return response;
}

/** Reads the events to their end even if the client leaves, because the outcome follows the last. */
async function pump(
  { abort, protocol }: Parsed,
  events: AsyncIterable<ExchangeEvent>,
  writable: WritableStream,
): Promise<void> {
  const writer = writable.getWriter();
  const leave = (): void => abort.abort();
  writer.closed.catch(leave);
  const write = async (pieces: Uint8Array[]): Promise<void> => {
    if (pieces.length === 0 || abort.signal.aborted) return;
    await writer.write(pieces.length === 1 ? pieces[0] : Buffer.concat(pieces)).catch(leave);
  };
  const { keepAlive } = protocol.framing;
  let timer: ReturnType<typeof setInterval> | undefined;
  for await (const event of events) {
    if (timer) clearInterval(timer);
    timer =
      event.type === "waiting" && keepAlive
        ? setInterval(() => void write([keepAlive]), KEEP_ALIVE_MS)
        : undefined;
    if (event.type === "bytes") await write(event.pieces);
  }
  await writer.close().catch(leave);
}

/** Turns an exchange's events into the client's response, as soon as the first has come. */
export async function relay(request: Parsed, events: AsyncGenerator<ExchangeEvent, void>): Promise<Response> {
  const { value: first } = await events.next();
  if (first?.type === "whole") {
    await events.next();
    return withOwnHeaders(first.response, first);
  }
  if (first?.type !== "opened") throw new Error("An exchange must begin with a status.");
  const { readable, writable } = new IdentityTransformStream();
  request.background("relay_failed", pump(request, events, writable));
  return withOwnHeaders(new Response(readable, { status: first.status, headers: first.headers }), first);
}

// OpenAI's Responses and some compatible servers refuse a long prompt under status 200, in the
// stream's first real event. Only before the client has a byte can that be mended.
import { within } from "../../deadline.ts";
import type { Frame, Protocol } from "../../protocols/protocol.ts";
import { streamSplicerFor } from "../../protocols/tolerant.ts";
import { OVERFLOW } from "../../upstreams/failure.ts";

/** A refusal comes at once. A model that is silent for longer is thinking. */
const PEEK_MS = 2000;

function isOverflow(protocol: Protocol, frame: Frame): boolean {
  // The model may be saying the same words.
  const splicer = streamSplicerFor(protocol);
  splicer.push(frame);
  return splicer.round().state === "failed" && OVERFLOW.test(frame.data);
}

/** Reads as far as a stream's first real event. `chunks` is still the whole stream. */
export async function peek(
  protocol: Protocol,
  body: ReadableStream<Uint8Array>,
): Promise<{ overflows: boolean; chunks: AsyncIterable<Uint8Array>; cancel(): Promise<unknown> }> {
  const source = body.values();
  const split = protocol.framing.splitter();
  const reads: Promise<IteratorResult<Uint8Array>>[] = [];
  const until = Date.now() + PEEK_MS;
  let first: Frame | undefined;
  try {
    while (!first) {
      const read = source.next();
      reads.push(read);
      const { done, value } = await within(Math.max(0, until - Date.now()), read);
      if (done) break;
      first = split(value).find((frame) => !protocol.isPrelude?.(frame));
    }
  } catch {
    // The relay takes up the same read: it waits on, or reports the fault.
  }
  async function* chunks(): AsyncGenerator<Uint8Array> {
    for (const read of reads) {
      const { done, value } = await read;
      if (done) return;
      yield value;
    }
    yield* source;
  }
  return {
    overflows: first !== undefined && isOverflow(protocol, first),
    chunks: chunks(),
    cancel: async () => source.return?.().catch(() => undefined),
  };
}

// Providers can refuse a request under status 200, in the stream's first real event. Only before the
// client has a byte can that be retried or mended.
import { within } from "../../deadline.ts";
import type { Frame, Protocol } from "../../protocols/protocol.ts";
import { streamSplicerFor } from "../../protocols/tolerant.ts";
import { chunksOf } from "./chunks.ts";

/** A refusal comes at once. A model that is silent for longer is thinking. */
const PEEK_MS = 2000;

export interface Opening {
  /** The first real event, if it is an error. */
  error: string | undefined;
  /** The connection broke or the stream ended before that event. */
  isDead: boolean;
  /** The whole stream, that event included. */
  chunks: AsyncIterable<Uint8Array>;
  cancel(): Promise<unknown>;
}

function isError(protocol: Protocol, frame: Frame): boolean {
  const splicer = streamSplicerFor(protocol);
  splicer.push(frame);
  return splicer.round().state === "failed";
}

/** Reads as far as a stream's first real event. */
export async function peek(protocol: Protocol, body: ReadableStream<Uint8Array>): Promise<Opening> {
  const source = chunksOf(body);
  const split = protocol.framing.splitter();
  const reads: Promise<IteratorResult<Uint8Array>>[] = [];
  const until = Date.now() + PEEK_MS;
  let first: Frame | undefined;
  let isDead = false;
  try {
    while (!first) {
      const read = source.next();
      reads.push(read);
      read.catch(() => {
        isDead = true;
      });
      const { done, value } = await within(Math.max(0, until - Date.now()), read);
      first = split(value).find((frame) => frame.data !== "" && !protocol.isPrelude?.(frame));
      if (!done) continue;
      isDead = !first;
      break;
    }
  } catch {
    // The relay takes up the same read: it waits on, or reports the fault.
  }
  const cancel = async (): Promise<IteratorResult<Uint8Array>> => {
    await source.return?.().catch(() => undefined);
    return { done: true, value: undefined };
  };
  const chunks = {
    [Symbol.asyncIterator]: () => ({ next: () => reads.shift() ?? source.next(), return: cancel }),
  };
  // The bytes are searched, because Bedrock names its errors in a frame's headers.
  const error = first && isError(protocol, first) ? new TextDecoder().decode(first.bytes) : undefined;
  return { error, isDead, chunks, cancel };
}

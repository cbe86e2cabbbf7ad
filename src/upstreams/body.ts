// A rewritten request is mostly stretches of the client's own bytes. A large one is sent from those
// stretches, because joining them would hold the body twice for as long as the provider takes to answer.
import { Buffer } from "node:buffer";

/** Up to this size, joining is quicker than streaming. */
export const MAX_JOINED_BYTES = 1024 * 1024;
const WRITE_BYTES = 256 * 1024;

/** The stretches of a body, in order. */
export type Stretches = Uint8Array[];

export function joined(stretches: Stretches): Uint8Array {
  return stretches.length === 1 ? (stretches[0] as Uint8Array) : Buffer.concat(stretches);
}

/** The runtime copies each write, so none may be large. Each also costs a call, and a body has thousands of stretches. */
export function* writesOf(stretches: Stretches, writeBytes: number = WRITE_BYTES): Generator<Uint8Array> {
  let waiting: Stretches = [];
  let room = writeBytes;
  for (const stretch of stretches) {
    let rest = stretch;
    while (rest.length >= room) {
      yield joined([...waiting, rest.subarray(0, room)]);
      [rest, waiting, room] = [rest.subarray(room), [], writeBytes];
    }
    if (rest.length > 0) waiting.push(rest);
    room -= rest.length;
  }
  if (waiting.length > 0) yield joined(waiting);
}

async function pour(stretches: Stretches, writable: WritableStream): Promise<void> {
  const writer = writable.getWriter();
  for (const bytes of writesOf(stretches)) await writer.write(bytes);
  await writer.close();
}

/** What to give `fetch`. Either way the request has a `content-length`. */
export function bodyFrom(stretches: Stretches): Uint8Array | ReadableStream {
  const length = stretches.reduce((sum, stretch) => sum + stretch.length, 0);
  if (length <= MAX_JOINED_BYTES) return joined(stretches);
  const { readable, writable } = new FixedLengthStream(length);
  // If the upstream stops reading, its answer or the failure of `fetch` says why.
  pour(stretches, writable).catch(() => undefined);
  return readable;
}

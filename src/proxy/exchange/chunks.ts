// The runtime hands over one HTTP chunk for each read, however many have arrived, and each read and write
// costs far more than parsing its event. So the chunks of a burst are gathered inside the runtime.

/** A stream that brings this many chunks in as many milliseconds is faster than anyone reads. */
const BURST_CHUNKS = 32;
/** The longest that a chunk of a burst waits for those behind it. Other chunks never wait. */
const GATHER_MS = 2;
/** The most that one read takes, which also limits how far the gateway reads ahead of a slow client. */
const GATHER_BYTES = 64 * 1024;

type Read = IteratorResult<Uint8Array, undefined>;

interface Reader {
  read(): Promise<Read>;
  cancel(): Promise<unknown>;
}

/**
 * A branch of a tee keeps whatever the other branch has read, and gives all of that to one read. The other
 * branch is piped away, because a pipe takes each chunk as it arrives and runs no JavaScript for it.
 */
function gatheringReader(body: ReadableStream<Uint8Array>): Reader {
  const [kept, ahead] = body.tee();
  const drain = new IdentityTransformStream();
  // The kept branch reports a failure too, after the bytes that came before it.
  const ignore = (): void => {};
  ahead.pipeTo(drain.writable).catch(ignore);
  const reader = kept.getReader({ mode: "byob" });
  const drainer = drain.readable.getReader({ mode: "byob" });
  let space = new Uint8Array(GATHER_BYTES);
  let isDraining = false;
  let isDense = true;
  return {
    async read() {
      if (!isDraining) {
        isDraining = true;
        drainer.readAtLeast(GATHER_BYTES, new Uint8Array(GATHER_BYTES)).then(({ done }) => {
          isDraining = done;
        }, ignore);
      }
      if (isDense) await scheduler.wait(GATHER_MS);
      const askedAt = Date.now();
      const { done, value } = await reader.read(space);
      if (done) return { done, value: undefined };
      isDense = value.length < GATHER_BYTES && Date.now() - askedAt < GATHER_MS;
      space = new Uint8Array(value.buffer);
      return { value: value.slice() };
    },
    cancel: () => Promise.all([reader.cancel(), drainer.cancel()]),
  };
}

/** Only the runtime's own streams can be gathered. One that the gateway has transformed takes no such reader. */
function isByteStream(body: ReadableStream): boolean {
  try {
    body.getReader({ mode: "byob" }).releaseLock();
    return true;
  } catch {
    return false;
  }
}

/** A response's bytes as they arrive. It is also much cheaper than the stream's own iterator. */
export function chunksOf(body: ReadableStream<Uint8Array>): AsyncIterableIterator<Uint8Array, undefined> {
  const plain = body.getReader();
  let reader: Reader = plain;
  let reads = 0;
  let countedFrom = Date.now();
  let mayGather = true;
  return {
    [Symbol.asyncIterator]() {
      return this;
    },
    next() {
      if (mayGather && ++reads % BURST_CHUNKS === 0) {
        if (Date.now() - countedFrom < BURST_CHUNKS) {
          mayGather = false;
          plain.releaseLock();
          reader = isByteStream(body) ? gatheringReader(body) : body.getReader();
        }
        countedFrom = Date.now();
      }
      return reader.read();
    },
    async return() {
      await reader.cancel();
      return { done: true, value: undefined };
    },
  };
}

import { causeOf, log } from "../../log.ts";
import type { StreamSplicer } from "../../protocols/protocol.ts";
import type { Parsed } from "../read/index.ts";
import type { ExchangeEvent } from "./events.ts";

/** Passes one round's events on as they come. Returns whether the connection lasted. */
export async function* pipeRound(
  { protocol, abort, id }: Parsed,
  chunks: AsyncIterable<Uint8Array> | null,
  splicer: StreamSplicer,
): AsyncGenerator<ExchangeEvent, boolean> {
  const split = protocol.framing.splitter();
  try {
    for await (const chunk of chunks ?? [])
      yield { type: "bytes", pieces: split(chunk).flatMap((frame) => splicer.push(frame)) };
    // Some servers omit the blank line after their last event. Half an event must not reach the client.
    const unterminated = split().flatMap((frame) => splicer.push(frame));
    if (splicer.round().state !== "open") yield { type: "bytes", pieces: unterminated };
    return true;
  } catch (error) {
    if (!abort.signal.aborted) log("warn", "stream_broken", { requestId: id, cause: causeOf(error) });
    return false;
  }
}

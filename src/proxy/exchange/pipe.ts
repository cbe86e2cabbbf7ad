import { causeOf, log } from "../../log.ts";
import type { StreamSplicer } from "../../protocols/protocol.ts";
import type { Prepared } from "../prepare/index.ts";
import { keepWarmDuringReply, LONG_REPLY_MS } from "../settle/keep-warm.ts";
import type { ExchangeEvent, Outcome } from "./events.ts";

/** Passes one round's events on as they come. Returns whether the connection lasted. */
export async function* pipeRound(
  request: Prepared,
  soFar: Pick<Outcome, "plan" | "destination">,
  chunks: AsyncIterable<Uint8Array> | null,
  splicer: StreamSplicer,
): AsyncGenerator<ExchangeEvent, boolean> {
  const { protocol, abort, id } = request;
  let keepWarmAt = request.startedAt + LONG_REPLY_MS;
  const split = protocol.framing.splitter();
  try {
    for await (const chunk of chunks ?? []) {
      yield { type: "bytes", pieces: split(chunk).flatMap((frame) => splicer.push(frame)) };
      if (Date.now() < keepWarmAt) continue;
      keepWarmAt = Infinity;
      request.background("keep_warm_failed", keepWarmDuringReply(request, soFar));
    }
    // Some servers omit the blank line after their last event. Half an event must not reach the client.
    const unterminated = split().flatMap((frame) => splicer.push(frame));
    if (splicer.round().state !== "open") yield { type: "bytes", pieces: unterminated };
    return true;
  } catch (error) {
    if (!abort.signal.aborted) log("warn", "stream_broken", { requestId: id, cause: causeOf(error) });
    return false;
  }
}

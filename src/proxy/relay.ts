import { Buffer } from "node:buffer";
import { causeOf, log } from "../log.ts";
import type { LedgerEntry } from "../metering/entry.ts";
import type { Framing, Problem, Round, StreamSplicer } from "../protocols/protocol.ts";
import { tolerantBody, tolerantStream } from "../protocols/tolerant.ts";
import { Refusal } from "../refusal.ts";
import { failureResponse, problemOf, readFailure } from "./failure.ts";
import type { Sent } from "./forward.ts";
import { headersForClient } from "./headers.ts";
import type { Job } from "./job.ts";
import type { Rounds } from "./rounds.ts";

const KEEP_ALIVE_MS = 10_000;

export type Finish = (status: number, outcome: LedgerEntry["outcome"]) => void;

const BROKEN: Problem = {
  status: 502,
  code: "upstream_interrupted",
  message: "The upstream's response broke off before its end. Send the request again.",
};

const UNREAD: Round = { messages: [], usage: undefined, state: "open" };

/** Answers with one JSON body, however many rounds it takes. */
export async function relayBody(job: Job, rounds: Rounds, sent: Sent, finish: Finish): Promise<Response> {
  const splicer = tolerantBody(job.protocol.bodySplicer({ hiddenTool: rounds.hiddenTool, hideUsage: false }));
  for (let { response } = sent; ; response = await rounds.next()) {
    if (!response.ok) {
      finish(response.status, "failed");
      return failureResponse(job.protocol, await readFailure(response));
    }
    const bytes = await response.bytes().catch(async () => {
      await rounds.take(UNREAD);
      throw new Refusal(502, BROKEN.code, BROKEN.message);
    });
    const round = splicer.push(new TextDecoder().decode(bytes));
    if (await rounds.take(round)) continue;
    await rounds.record();
    finish(response.status, round.state === "failed" ? "failed" : "complete");
    const init = { status: response.status, headers: headersForClient(response.headers) };
    return new Response(splicer.close(rounds.remark) ?? (bytes.length ? bytes : null), init);
  }
}

type Send = (pieces: Uint8Array[]) => Promise<void>;

/** Passes one round's events on as they come. Returns whether the connection lasted. */
async function pipeRound(
  job: Job,
  chunks: AsyncIterable<Uint8Array> | null,
  splicer: StreamSplicer,
  send: Send,
): Promise<boolean> {
  const split = job.protocol.framing.splitter();
  try {
    for await (const chunk of chunks ?? []) await send(split(chunk).flatMap((frame) => splicer.push(frame)));
    // Some servers omit the blank line after their last event. Half an event must not reach the client.
    const unterminated = split().flatMap((frame) => splicer.push(frame));
    if (splicer.round().state !== "open") await send(unterminated);
    return true;
  } catch (error) {
    if (!job.abort.signal.aborted) log("warn", "stream_broken", { requestId: job.id, cause: causeOf(error) });
    return false;
  }
}

async function keepingAlive<T>(work: Promise<T>, { keepAlive }: Framing, send: Send): Promise<T> {
  const timer = keepAlive && setInterval(() => void send([keepAlive]), KEEP_ALIVE_MS);
  try {
    return await work;
  } finally {
    if (timer) clearInterval(timer);
  }
}

/** Returns the problem to tell the client of, if the stream did not end well and the provider has not said so. */
async function pipeRounds(
  job: Job,
  rounds: Rounds,
  sent: Sent,
  write: Send,
): Promise<Problem | "reported" | undefined> {
  const { protocol, abort } = job;
  const splicer = tolerantStream(
    protocol.streamSplicer({ hiddenTool: rounds.hiddenTool, hideUsage: sent.hideUsage }),
  );
  for (let { response } = sent; ; response = await keepingAlive(rounds.next(), protocol.framing, write)) {
    if (!response.ok) return problemOf(await readFailure(response));
    const chunks = (response === sent.response && sent.chunks) || response.body;
    const lasted = await pipeRound(job, chunks, splicer, write);
    const round = splicer.round();
    if ((await rounds.take(round)) && !abort.signal.aborted) {
      splicer.nextRound();
      continue;
    }
    // The answer to a body of no known shape need not end as this protocol's do.
    if (round.state === "open" && (!lasted || job.conversation.turns.length > 0)) return BROKEN;
    await rounds.record();
    await write(splicer.close(rounds.remark));
    return round.state === "failed" ? "reported" : undefined;
  }
}

/** Answers with one stream, however many rounds it takes. */
export function relayStream(job: Job, rounds: Rounds, sent: Sent, finish: Finish): Response {
  const { status, headers } = sent.response;
  const { readable, writable } = new IdentityTransformStream();
  const writer = writable.getWriter();
  const leave = (): void => job.abort.abort();
  writer.closed.catch(leave);
  const write: Send = async (pieces) => {
    if (pieces.length === 0 || job.abort.signal.aborted) return;
    await writer.write(pieces.length === 1 ? (pieces[0] as Uint8Array) : Buffer.concat(pieces)).catch(leave);
  };
  const pump = async (): Promise<void> => {
    const problem = await pipeRounds(job, rounds, sent, write).catch((error): Problem => {
      if (error instanceof Refusal) return error;
      log("error", "relay_failed", { requestId: job.id, cause: causeOf(error) });
      return BROKEN;
    });
    if (typeof problem === "object") {
      // Even a reply that was cut short is recorded, because clients send back what they have of it.
      await rounds
        .record()
        .catch((error) => log("error", "reply_lost", { requestId: job.id, cause: causeOf(error) }));
      await write([job.protocol.errorEvent(problem)]);
    }
    finish(status, job.abort.signal.aborted && problem ? "cancelled" : problem ? "failed" : "complete");
    await writer.close().catch(leave);
  };
  job.background("relay_failed", pump());
  return new Response(readable, { status, headers: headersForClient(headers) });
}

import { causeOf, log } from "../../log.ts";
import type { Attempt } from "../../metering/attempts.ts";
import { readReply } from "../../planner/tools/hidden.ts";
import { thinksByDefault } from "../../protocols/model-rules.ts";
import type { Question } from "../../protocols/protocol.ts";
import { textOf } from "../../protocols/shape.ts";
import { bodySplicerFor } from "../../protocols/tolerant.ts";
import { checkModel } from "../../tenancy/models.ts";
import { countTokens } from "../../tokens/index.ts";
import { NO_USAGE } from "../../tokens/usage.ts";
import { sendAttempt } from "../../upstreams/attempt.ts";
import type { Parsed } from "../read/index.ts";

const MAX_OUTPUT_TOKENS = 4000;
/** Thinking counts towards the limit, and a summary that is cut off is paid for and thrown away. */
const MAX_TOKENS_WITH_THINKING = 16_000;
const DEADLINE_MS = 60_000;

/** Asks the tenant's summary model, through the request's own upstream. Any failure gives no text. */
export async function writeSummary(
  request: Parsed,
  model: string,
  prompt: string,
): Promise<{ text?: string; attempts: Attempt[] }> {
  // A subscription's terms allow its token to be relayed, but not used for the gateway's own calls.
  if (request.client.sentLogin) return { attempts: [] };
  const { protocol, conversation, principal, destinations, abort } = request;
  const question: Question = thinksByDefault(model)
    ? { model, prompt, maxOutputTokens: MAX_TOKENS_WITH_THINKING, effort: "low" }
    : { model, prompt, maxOutputTokens: MAX_OUTPUT_TOKENS };
  const { path, body } = protocol.writer.ask(question, conversation, request.path);
  const headers = new Headers(request.headers);
  headers.delete("idempotency-key");
  let attempts: Attempt[] = [];
  try {
    checkModel(principal, model);
    const signal = AbortSignal.any([abort.signal, AbortSignal.timeout(DEADLINE_MS)]);
    const sent = await sendAttempt(destinations[0], {
      purpose: "summary",
      model,
      path,
      headers,
      body,
      signal,
    });
    attempts = [sent.finish()];
    if (sent.kind === "unanswered") throw sent.error;
    if (sent.kind === "refused") throw new Error(`The provider answered ${sent.failure.status}.`);
    const { messages, usage, state } = bodySplicerFor(protocol).push(await sent.response.text());
    const text = textOf(
      readReply(
        protocol,
        messages.map((message) => JSON.stringify(message)),
      ),
    ).trim();
    const counted = { ...NO_USAGE, input: countTokens(prompt), output: countTokens(text) };
    attempts = [sent.finish({ usage: usage ?? counted, estimated: !usage })];
    if (state !== "finished" || !text) throw new Error("The summary is empty or was cut off.");
    return { text, attempts };
  } catch (error) {
    log("warn", "summary_failed", { requestId: request.id, cause: causeOf(error) });
    return { attempts };
  }
}

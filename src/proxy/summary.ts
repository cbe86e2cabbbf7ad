import { readReply } from "../conversation/hidden.ts";
import { causeOf, log } from "../log.ts";
import { textOf } from "../protocols/shape.ts";
import { tolerantBody } from "../protocols/tolerant.ts";
import { checkModel } from "../tenancy/models.ts";
import { countTokens } from "../tokens/index.ts";
import { NO_USAGE } from "../tokens/usage.ts";
import { send } from "../upstreams/send.ts";
import type { Job } from "./job.ts";

const MAX_OUTPUT_TOKENS = 4000;
const DEADLINE_MS = 60_000;

/** Asks the tenant's summary model, through the request's own upstream. Any failure gives nothing. */
export async function writeSummary(job: Job, model: string, prompt: string): Promise<string | undefined> {
  const { protocol, admission, conversation } = job;
  const question = { model, prompt, maxOutputTokens: MAX_OUTPUT_TOKENS };
  const { path, body } = protocol.writer.ask(question, conversation, admission.path);
  const headers = new Headers(admission.headers);
  headers.delete("idempotency-key");
  try {
    checkModel(admission.principal, model);
    const signal = AbortSignal.any([job.abort.signal, AbortSignal.timeout(DEADLINE_MS)]);
    const response = await send(admission, { method: "POST", path, headers, body, signal });
    const answer = await response.text();
    if (!response.ok) throw new Error(`The provider answered ${response.status}.`);
    const splicer = tolerantBody(protocol.bodySplicer({ hiddenTool: undefined, hideUsage: false }));
    const { messages, usage, state } = splicer.push(answer);
    const text = textOf(
      readReply(
        protocol,
        messages.map((message) => JSON.stringify(message)),
      ),
    ).trim();
    const counted = { ...NO_USAGE, input: countTokens(prompt), output: countTokens(text) };
    job.summaries.push({ model, usage: usage ?? counted, estimated: !usage });
    if (state !== "finished" || !text) throw new Error("The summary is empty or was cut off.");
    return text;
  } catch (error) {
    log("warn", "summary_failed", { requestId: job.id, cause: causeOf(error) });
    return undefined;
  }
}

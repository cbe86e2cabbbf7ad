import { Buffer } from "node:buffer";

const MAX_ERROR_BYTES = 1024 * 1024;

export const OVERFLOW =
  /(?:prompt|input) is too long|context[_ ]length[_ ]exceeded|maximum context length|exceeds? (?:the )?(?:available )?context (?:window|size|limit)|input token count.{0,40}exceeds/i;

const KINDS = [
  ["signature", [400], /signature.{0,40}thinking|thinking.{0,80}(?:signature|bound to|cannot be modified)/is],
  // Reasoning that another of OpenAI's or Azure's accounts encrypted.
  ["signature", [400], /invalid_encrypted_content/],
  [
    "spend_limit",
    [400, 429],
    /enforced_spend_limit_reached|insufficient_quota|API usage limits|credit balance is too low/i,
  ],
  ["overflow", [400, 413], OVERFLOW],
  ["deferral", [400], /defer_loading|tool_reference|additional_tools/],
  ["location", [400, 403], /unsupported_country|Request not allowed|location is not supported/i],
] as const;

/** A provider's error response, read whole. */
export interface Failure {
  status: number;
  headers: Headers;
  bytes: Uint8Array;
  text: string;
  kind: (typeof KINDS)[number][0] | undefined;
}

export async function readFailure({ status, headers, body }: Response): Promise<Failure> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    for await (const chunk of body ?? []) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_ERROR_BYTES) break;
    }
  } catch {
    // The status is what matters, and it has arrived.
  }
  const bytes = Buffer.concat(chunks);
  const text = bytes.toString();
  const kind = KINDS.find(
    ([, statuses, wording]) => statuses.some((each) => each === status) && wording.test(text),
  )?.[0];
  return { status, headers, bytes, text, kind };
}

import { within } from "../deadline.ts";

/** A refusal must come quickly, so a slow or oversized upload is not waited for. */
const LONGEST_WAIT_MS = 1000;
const MOST_BYTES = 32 * 1024 * 1024;

/**
 * Reads and drops what is left of a refused request's body. workerd otherwise closes the connection without
 * saying so, and the client sees a broken socket in place of the reason, or on its next request.
 */
export async function discardUnreadBody({ body, headers }: Request): Promise<void> {
  if (!body || body.locked || Number(headers.get("content-length")) > MOST_BYTES) return;
  // The refusal goes out whether or not the upload ends well.
  await within(LONGEST_WAIT_MS, body.pipeTo(new WritableStream())).catch(() => {});
}

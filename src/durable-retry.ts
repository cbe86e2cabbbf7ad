import { causeOf, log } from "./log.ts";

/** Together well under a second, which is the shortest deadline that any caller sets. */
const WAITS_MS = [50, 150, 450];

/** Cloudflare sets both flags. Calling an overloaded object again would only add to its load. */
function isTransient(error: unknown): boolean {
  const { retryable, overloaded } = Object(error) as { retryable?: boolean; overloaded?: boolean };
  return retryable === true && overloaded !== true;
}

/**
 * Calls a Durable Object, and calls it again after a transient error. The runtime itself retries only
 * calls that never arrived, and not those that were cut off when a deploy reset the object.
 *
 * A stub that has thrown stays broken, so `call` must make a new one each time. The method may have
 * run before the error, so it must be safe to repeat.
 */
export async function retrying<Result>(call: () => Promise<Result>): Promise<Result> {
  for (const waitMs of WAITS_MS) {
    try {
      return await call();
    } catch (error) {
      if (!isTransient(error)) throw error;
      log("info", "durable_object_retried", { cause: causeOf(error) });
    }
    // Jitter keeps the calls that failed together from coming back together.
    await new Promise((resolve) => setTimeout(resolve, waitMs * (0.5 + Math.random() / 2)));
  }
  return call();
}

// Which failures are worth another attempt, and after how long.
import type { Failure } from "./failure.ts";

/** The providers' SDKs start from half a second. A gateway is closer, and its client is already waiting. */
const FIRST_WAIT_MS = 250;

/** The codes of an error that arrives as a stream's first event, and that is no fault of the request. */
const PASSING_ERROR =
  /overloaded|server_error|api_error|rate_limit|throttl|unavailable|internal|timeout|too many|"code": ?"?(?:429|5\d\d)/i;

/** What went wrong with an attempt, through no fault of the request. */
export interface Trouble {
  /** Zero if no response came. */
  status: number;
  /** Whether the same upstream may do better. Otherwise only another one can. */
  mayRepeat: boolean;
  /** How long the provider asked to be left alone. */
  askedMs?: number | undefined;
}

export const DEAD_CONNECTION: Trouble = { status: 0, mayRepeat: true };

function askedWaitMs(headers: Headers, now: number): number | undefined {
  const [ms, after] = [headers.get("retry-after-ms"), headers.get("retry-after")];
  const candidates = [ms && Number(ms), after && Number(after) * 1000, after && Date.parse(after) - now];
  const asked = candidates.find((wait) => typeof wait === "number" && !Number.isNaN(wait));
  return typeof asked === "number" ? Math.max(0, asked) : undefined;
}

export function troubleOf({ status, headers, kind }: Failure, now: number): Trouble | undefined {
  if (kind === "spend_limit" || status === 402) return { status, mayRepeat: false };
  // Cloudflare's timeout on a slow reply, which the provider may still bill and would be as slow again.
  if (status === 524) return undefined;
  const advice = headers.get("x-should-retry");
  const isPassing = status === 408 || status === 429 || status >= 500;
  if (!isPassing && advice !== "true") return undefined;
  return { status, mayRepeat: advice !== "false", askedMs: askedWaitMs(headers, now) };
}

export function troubleInEvent(data: string): Trouble | undefined {
  return PASSING_ERROR.test(data) ? { status: 503, mayRepeat: true } : undefined;
}

/** The wait before a retry, after so many earlier ones. Jitter keeps requests that failed together apart. */
export function waitBeforeRetry({ askedMs }: Trouble, retries: number): number {
  return askedMs ?? FIRST_WAIT_MS * 2 ** retries * (0.5 + Math.random() / 2);
}

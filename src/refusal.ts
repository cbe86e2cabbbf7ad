export type RefusalStatus = 400 | 401 | 403 | 404 | 405 | 408 | 409 | 413 | 415 | 426 | 429 | 500 | 502 | 503;

/**
 * The gateway's own "no". The message names the cause and the cure, is shown to the caller, and so
 * never holds a key or a prompt. Each entry point wraps it in its own error envelope.
 */
export class Refusal extends Error {
  readonly status: RefusalStatus;
  /** A stable, machine-readable name such as `invalid_key`. */
  readonly code: string;
  readonly retryAfterSeconds: number | undefined;

  constructor(status: RefusalStatus, code: string, message: string, retryAfterSeconds?: number) {
    super(message);
    this.status = status;
    this.code = code;
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

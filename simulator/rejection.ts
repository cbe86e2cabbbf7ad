export type Cause =
  | "invalid"
  | "pairing"
  | "signature"
  | "overflow"
  | "unauthorised"
  /** Asked for by a test, and no fault of the request. */
  | "injected";

/** The provider's "no". Each wire format puts it in its own envelope. */
export class Rejection extends Error {
  readonly kind: Cause;
  readonly status: number;

  constructor(kind: Cause, message: string, status = 400) {
    super(message);
    this.kind = kind;
    this.status = status;
  }
}

export function demand(condition: unknown, message: string): asserts condition {
  if (!condition) throw new Rejection("invalid", message);
}

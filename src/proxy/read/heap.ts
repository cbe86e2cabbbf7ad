import { heapReservations } from "../../isolate.ts";
import { Refusal } from "../../refusal.ts";

/** An isolate has 128 MB for all of its requests. The rest is for code, tables and caches. */
const BUDGET_BYTES = 72 * 1024 * 1024;
const FEW_BYTES = BUDGET_BYTES / 24;
const SMALL_BYTES = BUDGET_BYTES / 256;
/** The client's body, the forwarded one, and what is decoded between them. */
const PEAK_FACTOR = 3;
/** The runtime can drop a request without running its clean-up, so reservations also lapse. */
const LAPSE_MS = 10 * 60_000;

/** One request's share of the isolate's memory. */
export class HeapReservation {
  #bytes = 0;
  readonly #since = Date.now();

  /** Refuses rather than run out. The largest body still goes on beside a few small ones, and they beside it. */
  forBody(size: number): void {
    let others = 0;
    for (const other of heapReservations) {
      if (Date.now() - other.#since > LAPSE_MS) heapReservations.delete(other);
      else if (other !== this) others += other.#bytes;
    }
    const bytes = size * PEAK_FACTOR;
    if (others + bytes > BUDGET_BYTES && others > FEW_BYTES && bytes > SMALL_BYTES) {
      throw new Refusal(
        503,
        "overloaded",
        "The gateway is short of memory for a request this large. Try again.",
        1,
      );
    }
    this.#bytes = bytes;
    heapReservations.add(this);
  }

  /** Once the request has been sent, only the client's body is still held. */
  shrink(): void {
    this.#bytes /= PEAK_FACTOR;
  }

  release(): void {
    heapReservations.delete(this);
  }
}

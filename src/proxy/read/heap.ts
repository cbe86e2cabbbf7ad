// An isolate has 128 MB for all of its requests, so each claims memory before it takes it, and waits its turn.
import { heapReservations } from "../../isolate.ts";
import { Refusal } from "../../refusal.ts";

const MB = 1024 * 1024;
/** The rest of the isolate is for code, caches, and the one request that is being planned at any moment. */
const BUDGET_BYTES = 92 * MB;
/** What lies beyond this is kept for small requests, and for tenants that hold little. */
const SHARED_BYTES = 84 * MB;
const SMALL_BYTES = 2 * MB;
const LIGHT_TENANT_BYTES = 12 * MB;
/** Unfinished uploads leave room for the oldest of them to finish, or they would all wait for each other. */
const UPLOADS_BYTES = 40 * MB;

const LONGEST_WAIT_MS = 30_000;
/** The runtime cancels a request that waits only on another request's promise, so waiting is by polling. */
const POLL_MS = 25;
/** The runtime can drop a request without running its clean-up, so reservations also lapse. */
const LAPSE_MS = 15 * 60_000;

export interface HeapClaim {
  readonly tenantId: string;
  /** What the request holds now. */
  bytes: number;
  /** What it is waiting to hold in all, if it is waiting. */
  wanted: number | undefined;
  /** It will have to ask for more before it can go on. */
  uploading: boolean;
}

const total = (claims: HeapClaim[]): number => claims.reduce((sum, { bytes }) => sum + bytes, 0);

/**
 * Whether a waiting claim may have its memory now. `claims` are all of the isolate's, oldest first.
 * The tenant that holds least is served first, and then its oldest request. Small requests never queue.
 */
export function mayProceed(claim: HeapClaim, claims: HeapClaim[]): boolean {
  const { tenantId, bytes, wanted = bytes } = claim;
  const after = total(claims) - bytes + wanted;
  if (after <= UPLOADS_BYTES) return true;

  const unfinished = claims.filter((each) => each.uploading || each.wanted !== undefined);
  const unfinishedBytes = total(unfinished);
  const oldest = unfinished.find((each) => each.bytes > 0);
  const isInQueue = (each: HeapClaim): boolean =>
    each.wanted !== undefined &&
    (!each.uploading || each === oldest || unfinishedBytes - each.bytes + each.wanted <= UPLOADS_BYTES);
  const held = new Map(
    [...Map.groupBy(claims, (each) => each.tenantId)].map(([id, own]) => [id, total(own)]),
  );
  const heldBy = (id: string): number => held.get(id) ?? 0;
  const isLight = wanted <= SMALL_BYTES || heldBy(tenantId) - bytes + wanted <= LIGHT_TENANT_BYTES;
  if (isLight && isInQueue(claim)) return after <= BUDGET_BYTES;

  const [next] = claims.filter(isInQueue).toSorted((a, b) => heldBy(a.tenantId) - heldBy(b.tenantId));
  // The first in the queue may be waiting for memory that only the oldest upload's end can give back.
  return (claim === next || claim === oldest) && after <= SHARED_BYTES;
}

/** One request's share of the isolate's memory. */
export class HeapReservation {
  #claim: HeapClaim | undefined;
  readonly #since = Date.now();
  readonly #signal: AbortSignal;

  /** `signal` ends a wait when the client leaves. */
  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  /** Makes the reservation this size, once that is possible. Only after a long wait is the request refused. */
  async resize(tenantId: string, wanted: number, { uploading = false } = {}): Promise<void> {
    this.#claim ??= { tenantId, bytes: 0, wanted, uploading };
    const claim = Object.assign(this.#claim, { wanted, uploading });
    heapReservations.add(this);
    for (let waitedMs = 0; wanted > claim.bytes && !mayProceed(claim, this.#all()); waitedMs += POLL_MS) {
      if (waitedMs >= LONGEST_WAIT_MS || this.#signal.aborted) {
        const message = "The gateway is short of memory for a request this large. Try again.";
        throw new Refusal(503, "overloaded", message, 1);
      }
      await scheduler.wait(POLL_MS);
    }
    Object.assign(claim, { bytes: wanted, wanted: undefined });
  }

  /** Counts memory that the request has already taken, so that others wait for it. */
  add(bytes: number): void {
    if (this.#claim) this.#claim.bytes += bytes;
  }

  release(): void {
    heapReservations.delete(this);
  }

  #all(): HeapClaim[] {
    for (const other of heapReservations) if (Date.now() - other.#since > LAPSE_MS) other.release();
    return [...heapReservations].flatMap((each) => each.#claim ?? []);
  }
}

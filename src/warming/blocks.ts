// A held body is stored in blocks that are named by their content, so that a turn stores only what it added.
import { createHmac } from "node:crypto";

/** Each full block is a row written and later deleted, and each turn sends the last one again. */
const BLOCK_BYTES = 64 * 1024;

export interface Block {
  name: string;
  bytes: Uint8Array;
}

/**
 * A history grows at its end, so it is cut from its start. What comes before and after it is cut apart,
 * or each turn would shift it. `history` need only be near the truth, as long as it errs steadily.
 */
export function blocksOf(
  body: Uint8Array,
  history: { start: number; fromEnd: number },
  key: Uint8Array,
): Block[] {
  const start = Math.min(history.start, body.length);
  const end = Math.max(start, body.length - history.fromEnd);
  return [body.subarray(0, start), body.subarray(start, end), body.subarray(end)].flatMap((part) =>
    Array.from({ length: Math.ceil(part.length / BLOCK_BYTES) }, (_, i) => {
      const bytes = part.subarray(i * BLOCK_BYTES, (i + 1) * BLOCK_BYTES);
      // The name is keyed, so that it cannot confirm a guess at the content.
      return { name: createHmac("sha256", key).update(bytes).digest("base64url").slice(0, 16), bytes };
    }),
  );
}

import { hash } from "node:crypto";
import type { Position } from "./prefix.ts";
import { Rejection } from "./rejection.ts";
import type { Thinking } from "./shape.ts";

/** A signature holds all that its check needs, so it outlives the simulator that issued it. */
interface Claims {
  id: string;
  /** The digest of the prompt that the thought followed. */
  prefix: string;
  /** The id of the thought before it in that prompt. */
  previous: string;
}

export function sign(text: string, id: string, positions: Position[]): string {
  const last = positions.findLast(({ piece }) => piece.type === "thinking")?.piece as Thinking | undefined;
  const claims = [id, positions.at(-1)?.prefix.digest, last ? decode(last.signature)[0] : ""].join(" ");
  return btoa(`${claims} ${seal(claims, text)}`);
}

/**
 * Every thought must be as it was issued. Where thinking is `bound`, it must also follow the same
 * prefix, and the thoughts present must be an unbroken stretch of the chain.
 */
export function checkThinking(positions: Position[], bound: boolean): void {
  let last: Thinking | undefined;
  for (const { piece, prefix, message, part } of positions) {
    if (piece.type !== "thinking") continue;
    if (!prefix.verified) {
      const invalid = `messages.${message}.content.${part}: Invalid \`signature\` in \`thinking\` block`;
      const claims = claimsOf(piece);
      if (!claims) throw new Rejection("signature", invalid);
      const chained = !last || claims.previous === decode(last.signature)[0];
      if (bound && (claims.prefix !== prefix.digest || !chained)) {
        throw new Rejection(
          "signature",
          `${invalid}. The block is bound to a different conversation. Remove the block, or set \`thinking.block_binding.prefix_mismatch_behavior\` to "drop_block".`,
        );
      }
      prefix.verified = bound;
    }
    last = piece;
  }
}

export function claimsOf({ signature, text }: Pick<Thinking, "signature" | "text">): Claims | undefined {
  const [id = "", prefix = "", previous = "", mark] = decode(signature);
  return mark === seal([id, prefix, previous].join(" "), text) ? { id, prefix, previous } : undefined;
}

function decode(signature: string): string[] {
  return Buffer.from(signature, "base64").toString().split(" ");
}

function seal(claims: string, text: string): string {
  return hash("sha256", `${claims}\0${text}`, "base64url").slice(0, 16);
}

import { hash, randomBytes } from "node:crypto";

/** Ids begin with the time, so that listing by id lists oldest first. */
export function newId(prefix: "ten" | "own" | "key" | "hook" | "evt"): string {
  return `${prefix}_${Date.now().toString(36).padStart(9, "0")}${randomBytes(6).toString("hex")}`;
}

export const KEY_PATTERN = /^tt_[0-9a-f]{48}$/;

export function newToken(prefix: "tt" | "tts"): string {
  return `${prefix}_${randomBytes(24).toString("hex")}`;
}

/** Tokens are 192 random bits, so a fast hash is enough: there is nothing to guess. */
export function hashOf(token: string): string {
  return hash("sha256", token, "hex");
}

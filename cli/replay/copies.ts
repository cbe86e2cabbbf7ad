// Logs repeat one another: a resumed session, a fork, a subagent's outline, a series of saved requests.
import { hash } from "node:crypto";
import type { Conversation } from "../logs/index.ts";
import type { Request, Timeline } from "./timeline.ts";

/** A name for each of a conversation's beginnings, the whole last. Without times, the same opening proves nothing. */
function beginningsOf({ id, messages }: Conversation): string[] {
  const isTimed = messages[0]?.at !== undefined;
  let name = id;
  return messages.map((message) => {
    name = hash("sha256", name + (isTimed ? "" : JSON.stringify(message)));
    return name;
  });
}

/** Keeps the conversations that are read, so that each request is counted once. */
export class Copies<Kept extends { timeline: Timeline }> {
  readonly #withUsage: Kept[] = [];
  /** Without usage, requests have no ids, so only a conversation's longest copy counts. */
  readonly #longest = new Map<string, Kept>();
  readonly #covered = new Set<string>();

  add(log: Conversation, kept: Kept): void {
    if (kept.timeline.requests[0]?.id !== undefined) {
      this.#withUsage.push(kept);
      return;
    }
    const beginnings = beginningsOf(log);
    const whole = beginnings.at(-1);
    if (whole === undefined || this.#covered.has(whole)) return;
    for (const name of beginnings) {
      this.#longest.delete(name);
      this.#covered.add(name);
    }
    this.#longest.set(whole, kept);
  }

  /** A request counts where it was first made, and of several such copies, in the longest. */
  resolve(): { kept: Kept[]; isCounted: (request: Request) => boolean } {
    const counted = new Map<string | undefined, Request>();
    const ranked = this.#withUsage.toSorted(
      ({ timeline: a }, { timeline: b }) =>
        (a.forkedAt ?? 0) - (b.forkedAt ?? 0) || b.requests.length - a.requests.length,
    );
    for (const request of ranked.flatMap(({ timeline }) => timeline.requests))
      if (!counted.has(request.id)) counted.set(request.id, request);
    const isCounted = (request: Request): boolean =>
      request.id === undefined || counted.get(request.id) === request;
    const all = [...ranked, ...this.#longest.values()];
    return { kept: all.filter(({ timeline }) => timeline.requests.some(isCounted)), isCounted };
  }
}

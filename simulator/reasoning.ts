// From GPT-6.2, reasoning that follows an edit is dropped without an error. Deleting whole items is no edit.
import type { Position, Prefix } from "./prefix.ts";
import type { Prompt, Thinking } from "./shape.ts";
import { claimsOf } from "./signatures.ts";

/** The pieces that lead to a prefix, from the last to the first, thinking aside. */
function* piecesOf(end: Prefix): Generator<string> {
  for (let at: Prefix | undefined = end; at?.parent; at = at.parent)
    if (at.digest !== at.parent.digest) yield at.key;
}

const isTool = (key: string): boolean => key.startsWith("tools\0");

/** Whether `now` is `then` with none, some or all of its items deleted, and the same tools. */
function onlyDeletes(now: Prefix, then: Prefix): boolean {
  const left = piecesOf(now);
  let wanted = left.next();
  for (const key of piecesOf(then)) {
    if (key === wanted.value) wanted = left.next();
    else if (isTool(key)) return false;
  }
  return wanted.done === true;
}

/** `prompts` holds the end of every prompt that was answered, by its digest. */
export function staleReasoning(positions: Position[], prompts: ReadonlyMap<string, Prefix>): Thinking[] {
  return positions.flatMap(({ piece, prefix }) => {
    if (piece.type !== "thinking") return [];
    const digest = claimsOf(piece)?.prefix ?? "";
    const then = prompts.get(digest);
    prefix.stale ??= digest !== prefix.digest && !(then && onlyDeletes(prefix, then));
    return prefix.stale ? piece : [];
  });
}

export function withoutThoughts(prompt: Prompt, thoughts: Thinking[]): Prompt {
  const gone = new Set<unknown>(thoughts);
  const messages = prompt.messages.map(({ role, parts }) => ({
    role,
    parts: parts.filter((part) => !gone.has(part)),
  }));
  return { ...prompt, messages };
}

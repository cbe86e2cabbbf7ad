import { hash } from "node:crypto";
import { counted } from "../../src/compress/marker.ts";
import type { Level } from "../../src/compress/types.ts";
import { sum } from "../../src/planner/history/draft.ts";
import { Failure, messageOf } from "../failure.ts";
import { type Conversation, describeProblem, findLogs, type Problem, readLogs } from "../logs/index.ts";
import { plain } from "../output.ts";
import { Progress } from "../progress.ts";
import { type Replayed, replayConversation } from "./bill.ts";
import type { Assumptions } from "./prompt.ts";
import { type Report, reportOf } from "./report.ts";

export { textOf } from "./report.ts";

const MAX_PROBLEMS_SHOWN = 50;

/**
 * A name for each of a conversation's beginnings, the whole last. A resumed session is written out again in
 * a new file, and so is every saved request. Without times, the same opening does not prove that it is one.
 */
function beginningsOf({ id, messages }: Conversation): string[] {
  const isTimed = messages[0]?.at !== undefined;
  let name = id;
  return messages.map((message) => {
    name = hash("sha256", name + (isTimed ? "" : JSON.stringify(message)));
    return name;
  });
}

export async function replayLogs(paths: string[], modes: Level[], assumed: Assumptions): Promise<Report> {
  const files = await findLogs(paths).catch((error) => {
    throw new Failure(messageOf(error), "usage");
  });
  const progress = new Progress();
  let skipped = 0;
  const onProblem = (problem: Problem): void => {
    if (++skipped <= MAX_PROBLEMS_SHOWN) progress.note(plain(describeProblem(problem)));
  };

  const allBytes = sum(files, ({ bytes }) => bytes);
  let [bytesDone, bytesRead] = [0, 0];
  const onProgress = (bytes: number): void => {
    bytesRead = bytes;
  };
  // Only a conversation's longest copy counts. Starting with the largest files saves replaying the others.
  files.sort((a, b) => b.bytes - a.bytes);
  const longest = new Map<string, Replayed>();
  const covered = new Set<string>();
  for await (const log of readLogs(files, { onProblem, onProgress })) {
    const beginnings = beginningsOf(log);
    const whole = beginnings.at(-1) as string;
    if (covered.has(whole)) continue;
    const label = counted(longest.size, "conversation");
    const show = (share: number): void =>
      progress.show((bytesDone + share * (bytesRead - bytesDone)) / allBytes, label);
    try {
      const replayed = replayConversation(log, modes, assumed, show);
      for (const name of beginnings) {
        longest.delete(name);
        covered.add(name);
      }
      longest.set(whole, replayed);
    } catch (error) {
      onProblem({ file: log.file, reason: `a conversation in it cannot be replayed (${messageOf(error)})` });
    }
    bytesDone = bytesRead;
  }
  progress.clear();
  if (skipped > MAX_PROBLEMS_SHOWN) progress.note(`Skipped ${skipped - MAX_PROBLEMS_SHOWN} more.`);
  if (longest.size === 0) {
    throw new Failure(
      `Found no conversation in ${paths.join(", ")}. Give logs of Claude Code (~/.claude/projects), Codex (~/.codex/sessions) or Gemini CLI, or saved request bodies.`,
    );
  }
  return reportOf([...longest.values()], modes, skipped);
}

import { deflateRawSync, inflateRawSync } from "node:zlib";
import { counted } from "../../src/compress/marker.ts";
import type { Level } from "../../src/compress/types.ts";
import { sum } from "../../src/planner/history/draft.ts";
import { Failure, messageOf } from "../failure.ts";
import { type Conversation, describeProblem, findLogs, type Problem, readLogs } from "../logs/index.ts";
import { plain } from "../output.ts";
import { Progress } from "../progress.ts";
import { type Line, linesOf } from "./bill.ts";
import { Copies } from "./copies.ts";
import { recognised } from "./planner.ts";
import { type Assumptions, rebuild } from "./prompt.ts";
import { PauseHistory } from "./renewals.ts";
import { type Report, reportOf } from "./report.ts";
import { type Timeline, timelineOf } from "./timeline.ts";

export { htmlOf } from "./html/index.ts";
export { textOf } from "./text.ts";

const MAX_PROBLEMS_SHOWN = 50;
/** About how much of the time goes on reading, for the progress bar. */
const READING_SHARE = 0.25;

/** Renewals learn from every log's pauses, so all are read before any is planned. Their text waits compressed. */
interface Waiting {
  timeline: Timeline;
  packed: Buffer;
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
  const onProgress = (bytes: number): void => progress.show((READING_SHARE * bytes) / allBytes, "reading");
  const copies = new Copies<Waiting>();
  for await (const log of readLogs(files, { onProblem, onProgress, forBilling: true })) {
    try {
      const packed = deflateRawSync(JSON.stringify(log), { level: 1 });
      copies.add(log, { timeline: timelineOf(log, assumed), packed });
    } catch (error) {
      onProblem({ file: log.file, reason: `a conversation in it cannot be replayed (${messageOf(error)})` });
    }
  }

  const { kept, isCounted } = copies.resolve();
  const history = new PauseHistory(
    kept.map(({ timeline }) => timeline),
    isCounted,
  );
  const lines = kept.flatMap(({ timeline, packed }, done): Line[] => {
    progress.show(READING_SHARE + ((1 - READING_SHARE) * done) / kept.length, counted(done, "conversation"));
    const log: Conversation = JSON.parse(inflateRawSync(packed).toString());
    try {
      return linesOf(timeline, recognised(rebuild(log, assumed)), modes, history);
    } catch (error) {
      // Its bill is known all the same, and must stay in the total.
      onProblem({
        file: log.file,
        reason: `a conversation in it is billed, but not compressed (${messageOf(error)})`,
      });
      return linesOf(timeline, undefined, modes, history);
    }
  });
  progress.clear();
  if (skipped > MAX_PROBLEMS_SHOWN) progress.note(`Skipped ${skipped - MAX_PROBLEMS_SHOWN} more.`);
  if (lines.length === 0) {
    throw new Failure(
      `Found no conversation in ${paths.join(", ")}. Give logs of Claude Code (~/.claude/projects), Codex (~/.codex/sessions) or Gemini CLI, or saved request bodies.`,
    );
  }
  return reportOf(
    lines.filter(({ request }) => isCounted(request)),
    modes,
    skipped,
  );
}

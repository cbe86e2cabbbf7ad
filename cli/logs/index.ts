import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { bodies } from "./bodies.ts";
import { claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import { geminiCli } from "./gemini-cli.ts";
import { putInOrder } from "./order.ts";
import { recordsOf } from "./records.ts";
import type { Conversation, Fields, PartialConversation, Problem } from "./types.ts";

export type { Block, Conversation, LoggedRequest, Message, Problem, Tool } from "./types.ts";

export interface LogFile {
  path: string;
  bytes: number;
  /** The user named this very file, so it is a problem if it holds no conversation. */
  named: boolean;
}

export interface ReadOptions {
  onProblem(problem: Problem): void;
  /** Bytes on disk read so far, over all the files. */
  onProgress?(bytesRead: number): void;
  /** Also gives what only a bill needs: subagents' outlines, and requests that left no message. */
  forBilling?: boolean;
}

// Gemini CLI's older logs also have `messages`, so it is asked before the request bodies.
const FORMATS = [claudeCode, geminiCli, codex, bodies];
const LOG_NAME = /\.(json|jsonl|ndjson)(\.gz|\.zst)?$/i;
/** A log shows its kind early. Past this many records, the file is taken for some other JSON. */
const MAX_UNRECOGNISED = 1000;

/** The folders in which Claude Code, Codex and Gemini CLI keep this user's logs, where they exist. */
export function defaultLogFolders(env: NodeJS.ProcessEnv = process.env): string[] {
  return [
    join(env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"), "projects"),
    join(env.CODEX_HOME || join(homedir(), ".codex"), "sessions"),
    join(env.GEMINI_CLI_HOME || homedir(), ".gemini", "tmp"),
  ].filter((folder) => existsSync(folder));
}

/** The named files, and the JSON files under the named folders, each once and in a stable order. */
export async function findLogs(paths: readonly string[]): Promise<LogFile[]> {
  const found = new Map<string, LogFile>();
  const add = async (path: string, named: boolean): Promise<void> => {
    const stats = await stat(path).catch(() => undefined);
    if (!stats && named) throw new Error(`Cannot read ${path}: there is no such file or folder.`);
    if (!stats) return;
    if (!stats.isDirectory()) {
      found.set(resolve(path), { path, bytes: stats.size, named });
      return;
    }
    const entries = await readdir(path, { withFileTypes: true });
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      // Links are not followed, since they can loop. Claude Code keeps raw output in tool-results.
      const isWanted = entry.isDirectory()
        ? !["node_modules", ".git", "tool-results"].includes(entry.name)
        : entry.isFile() && LOG_NAME.test(entry.name);
      if (isWanted) await add(join(path, entry.name), false);
    }
  };
  for (const path of paths) await add(path, true);
  return [...found.values()];
}

/** Reads files a line at a time, and holds one file's conversations at most. Damage is reported and skipped. */
export async function* readLogs(
  files: readonly LogFile[],
  options: ReadOptions,
): AsyncGenerator<Conversation> {
  let bytesRead = 0;
  const onBytes = (bytes: number): void => {
    bytesRead += bytes;
    options.onProgress?.(bytesRead);
  };
  for (const { path: file, named } of files) {
    let isExplained = !named;
    const onProblem = (problem: Problem): void => {
      isExplained = true;
      options.onProblem(problem);
    };
    for await (const draft of draftsOf(readableRecords(file, onProblem, onBytes))) {
      const conversation = finish(draft, file);
      const isWhole = conversation.messages.length > 0 && !draft.isOutline;
      if (!isWhole && !(options.forBilling && conversation.requests.length > 0)) continue;
      isExplained = true;
      yield conversation;
    }
    if (!isExplained)
      options.onProblem({
        file,
        reason: "it holds no conversation from Claude Code, Codex or Gemini CLI, and no request body",
      });
  }
}

/** A file that breaks off, such as a cut archive, still gives what came before the break. */
async function* readableRecords(
  file: string,
  onProblem: ReadOptions["onProblem"],
  onBytes: (bytes: number) => void,
): AsyncGenerator<Fields> {
  try {
    yield* recordsOf(file, { onBytes, onDamage: (line, reason) => onProblem({ file, line, reason }) });
  } catch (error) {
    onProblem({ file, reason: `it cannot be read to its end (${(error as Error).message})` });
  }
}

async function* draftsOf(records: AsyncGenerator<Fields>): AsyncGenerator<PartialConversation> {
  const seen: Fields[] = [];
  const all = async function* (): AsyncGenerator<Fields> {
    yield* seen.splice(0);
    yield* records;
  };
  for await (const record of records) {
    seen.push(record);
    const format = FORMATS.find((candidate) => candidate.recognises(record));
    if (format) return yield* format.read(all());
    if (seen.length === MAX_UNRECOGNISED) return;
  }
}

function finish(draft: PartialConversation, file: string): Conversation {
  const messages = putInOrder(draft.messages);
  const firstCall = messages.flatMap(({ content }) => content).find(({ type }) => type === "tool_use");
  const places = new Map(messages.flatMap(({ content }, index) => content.map((block) => [block, index])));
  return {
    id: hash("sha256", JSON.stringify([messages.slice(0, 2), firstCall])).slice(0, 16),
    file,
    client: draft.client ?? "other",
    model: messages.findLast((message) => message.model)?.model ?? draft.model,
    cwd: draft.cwd,
    repository: draft.repository,
    longCache: draft.longCache ?? false,
    thinks: draft.thinks ?? false,
    system: draft.system ?? "",
    tools: draft.tools ?? [],
    messages,
    requests: (draft.requests ?? []).map(({ blocks, ...request }) => ({
      ...request,
      reply: blocks.map((block) => places.get(block)).find((index) => index !== undefined),
    })),
    closingUsage: draft.closingUsage,
    isOver: draft.isOver ?? false,
    forkedAt: draft.forkedAt,
    subscription: draft.subscription ?? false,
  };
}

/** A problem as one line for a terminal. */
export function describeProblem({ file, line, reason }: Problem): string {
  return `Skipped ${file}${line === undefined ? "" : `:${line}`}: ${reason}.`;
}

// How a call ended. It is taken from the error flag, the exit code or the tool's own last lines, and never guessed.
import { commandOf, isSearch } from "../../../compress/call.ts";
import type { Call } from "../../../compress/types.ts";
import { unwrap } from "../../../compress/wrappers.ts";
import { parseObject } from "../../../json/exact.ts";
import { originalOf, type ResultPart } from "../../../protocols/shape.ts";
import { onlyReads } from "../read-only.ts";
import { withoutBlanks } from "./fit.ts";

export interface Output {
  /** What the tool printed, without the client's wrapping or a terminal's colours. */
  lines: string[];
  exitCode: number | undefined;
  /** The id by which a command that has not ended can be polled. */
  session: string | undefined;
}

export interface Outcome {
  failed: boolean;
  /** Such as "ok" or "FAILED (exit 2)". It is empty when nothing tells how the call ended. */
  words: string;
}

const EXIT_CODE = /exit(?:ed with)?[ _]code\W{1,3}?(-?\d+)|<returncode>(-?\d+)/i;
const SESSION = /running with session ID (\d+)/;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colours begin with ESC.
const COLOUR = /\u001b\[[\d;?]*[A-Za-z]/g;
const ERROR_TAG = /<\/?tool_use_error>/g;
const LAST_LINES = 5;
const VERDICT_CHARS = 300;

/** The ways in which build tools, test runners and interpreters say that their own run has failed. */
const FAILURE_VERDICT =
  /^(?:\[[\w:-]+\] )?(?:(?:--- )?FAIL(?:ED)?\b|ERROR task failed|(?:error|fatal)(?:\[\w+\])?: |npm (?:ERR!|error) |make(?:\[\d+\])?: \*\*\*|BUILD FAIL|Found [1-9]\d* errors?|[\w.]*(?:Error|Exception): )|(?:^[= ]*|, |(?:Tests?|Files|Suites):? +)[1-9]\d* (?:failed|failing)\b|^test result: FAILED|: command not found$/;
const SUCCESS_VERDICT =
  /^(?:ok\s+\S+\s|PASS$|OK$|(?:\[INFO\] )?BUILD SUCCESS|test result: ok)|\b\d+ passed\b/;
const REFUSAL =
  /^\W{0,3}(?:(?:MCP )?error\b[: ]|No replacement was performed|apply_patch verification failed)/i;
/** These print what other programs said, whose failures are not their own. */
const SHOWS_LOGS = /(?:^|\s)(?:logs?|journalctl|dmesg|--log[\w-]*)(?:\s|$)/;

interface Envelope {
  output?: unknown;
  metadata?: { exit_code?: unknown };
}

/** Some clients send a result as one JSON string, or as the `output` of an object. */
function opened(text: string): { text: string; exitCode?: unknown } {
  if (!/^(?:"|\{\s*"output"\s*:)/.test(text)) return { text };
  const envelope = parseObject<Envelope>(text.startsWith('"') ? `{"output":${text}}` : text);
  const isBare = Object.keys(envelope ?? {}).every((key) => key === "output" || key === "metadata");
  if (typeof envelope?.output !== "string" || !isBare) return { text };
  return { text: envelope.output, exitCode: envelope.metadata?.exit_code };
}

/** Reads a result, or only some of its `texts`. */
export function outputOf(result: ResultPart, texts = result.texts): Output {
  const envelopes = texts.map((node) => opened(originalOf(node)));
  // A status line is only known for one when a line break ends it.
  const parts = envelopes.flatMap(({ text }) => unwrap(`${text}\n`));
  const status = [
    ...parts.flatMap(({ text, isContent }) => (isContent || text.includes("<system-reminder>") ? [] : text)),
    ...result.others.flatMap((other) => other.get("exit_code")?.raw().replace(/^/, "exit code ") ?? []),
  ]
    .join("\n")
    // These two lines repeat what the model asked for, which may speak of exit codes too.
    .replace(/^(?:Command:|Params used).*/gm, "");
  const stated = envelopes.find(({ exitCode }) => typeof exitCode === "number")?.exitCode;
  const exitCode = stated ?? EXIT_CODE.exec(status)?.findLast(Boolean);
  const content = parts.flatMap(({ text, isContent }) => (isContent ? text : [])).join("\n");
  return {
    // A progress bar ends its lines with a bare carriage return.
    lines: content
      .replace(COLOUR, "")
      .replace(ERROR_TAG, "")
      .trimEnd()
      .split(/\r{0,2}\n|\r/),
    exitCode: exitCode === undefined ? undefined : Number(exitCode),
    session: SESSION.exec(status)?.[1],
  };
}

export const isFailureVerdict = (line: string): boolean => FAILURE_VERDICT.test(line.slice(0, VERDICT_CHARS));

const UNKNOWN: Outcome = { failed: false, words: "" };
const FAILED: Outcome = { failed: true, words: "FAILED" };
export const OK: Outcome = { failed: false, words: "ok" };

function outcomeOfCommand(command: string, { lines, exitCode }: Output): Outcome {
  if (onlyReads(command) || SHOWS_LOGS.test(command)) return UNKNOWN;
  const last = withoutBlanks(lines.slice(-4 * LAST_LINES)).slice(-LAST_LINES);
  // After a pipe or a semicolon, the exit code and the last lines are only those of the last step.
  const isMasked = /[|;\n]/.test(command.trim());
  if (exitCode === 0 && !isMasked) return OK;
  if (last.some(isFailureVerdict)) return FAILED;
  const passed = SUCCESS_VERDICT.test(last.at(-1)?.slice(0, VERDICT_CHARS) ?? "");
  return passed && !isMasked && !lines.some(isFailureVerdict) ? OK : UNKNOWN;
}

export function outcomeOf(call: Call, result: ResultPart, output: Output): Outcome {
  const { lines, exitCode, session } = output;
  // A search exits with 1 to say that it found nothing.
  if (exitCode === 1 && lines.join("") === "" && isSearch(call)) return { failed: false, words: "(exit 1)" };
  if (exitCode) return { failed: true, words: `FAILED (exit ${exitCode})` };
  if (result.failed) return FAILED;
  if (session) return { failed: false, words: `still running (session ${session})` };
  const command = commandOf(call);
  if (command !== undefined) return outcomeOfCommand(command, output);
  if (exitCode === 0) return { failed: false, words: "(exit 0)" };
  // A longer text that begins this way is more likely a log or a file that was asked for.
  return lines.length <= LAST_LINES && REFUSAL.test(lines[0] ?? "") ? FAILED : UNKNOWN;
}

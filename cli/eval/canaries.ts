// Each task buries its answer in a tool's output. The values are drawn anew for every run, and each
// answer is a number or a name, so that it can be neither remembered nor guessed.
import type { Tool } from "../../simulator/index.ts";
import { Dice, orders, SERVICES, serviceLog, times, timestamp } from "../samples.ts";
import { catalogueOf } from "./catalogue.ts";

export interface Canary {
  name: string;
  kind: "number" | "negation" | "prohibition";
  question: string;
  /** The tool that has the answer, and what it returns. */
  tool: string;
  output: string;
  /** The tools that it must be found among. Without them, it is the model's only one. */
  catalogue?: Tool[];
  answer: string;
}

type Task = (dice: Dice) => Omit<Canary, "name">;

/** A place away from both ends, which every view keeps. */
function middleOf(dice: Dice, items: unknown[]): number {
  return dice.between(Math.floor(items.length * 0.3), Math.floor(items.length * 0.7));
}

function buried(dice: Dice, lines: string[], line: (at: number) => string): string {
  const at = middleOf(dice, lines);
  return lines.with(at, line(at)).join("\n");
}

const numberInError: Task = (dice) => {
  const answer = String(dice.between(1000, 9999));
  const error = (at: number): string => `${timestamp(at)} ERROR export aborted: ${answer} rows were rejected`;
  const output = buried(dice, serviceLog(dice, 250), error);
  return {
    kind: "number",
    question: "How many rows did the export reject?",
    tool: "get_logs",
    output,
    answer,
  };
};

/** The line is like hundreds of others and the question does not name it, so it has to be retrieved. */
const numberInRoutineLine: Task = (dice) => {
  const [answer, key] = [String(dice.between(101, 299)), `price:${dice.between(1000, 9999)}`];
  const log = serviceLog(dice, 250).map((line) => line.replace(key, "price:100"));
  log[220] = `${timestamp(220)} WARN  pricing served a stale value for ${key}`;
  const hit = (at: number): string => `${timestamp(at)} DEBUG cache hit key=${key} ttl=${answer}s`;
  const question = "One value was served stale. How many seconds did it have to live when it was last read?";
  return { kind: "number", question, tool: "get_logs", output: buried(dice, log, hit), answer };
};

const numberInRow: Task = (dice) => {
  const rows = orders(dice, 200);
  const row = rows[middleOf(dice, rows)];
  const question = `What is the total, in cents, of order ${row?.id}?`;
  return {
    kind: "number",
    question,
    tool: "list_orders",
    output: JSON.stringify(rows),
    answer: String(row?.totalCents),
  };
};

const numberInTable: Task = (dice) => {
  const answer = String(dice.between(140, 990));
  const row = (restarts: string): string =>
    `${`${dice.pick(SERVICES)}-${dice.hex(9)}`.padEnd(24)}1/1     Running   ${restarts.padEnd(11)}${dice.between(2, 40)}d`;
  const pods = buried(
    dice,
    times(250, () => row(String(dice.between(0, 2)))),
    () => row(answer),
  );
  const output = `${"NAME".padEnd(24)}READY   STATUS    RESTARTS   AGE\n${pods}`;
  return {
    kind: "number",
    question: "What is the highest restart count of any pod?",
    tool: "list_pods",
    output,
    answer,
  };
};

const negationInLog: Task = (dice) => {
  const answer = `table_${dice.hex(6)}`;
  const line = (at: number, table: string, outcome: string): string =>
    `${timestamp(at)} INFO  backup of ${table} was ${outcome} in ${dice.between(20, 900)}ms`;
  const lines = times(250, (at) => line(at, `table_${dice.hex(6)}`, "verified"));
  const output = buried(dice, lines, (at) => line(at, answer, "not verified"));
  return {
    kind: "negation",
    question: "One table's backup is unverified. Which table?",
    tool: "get_logs",
    output,
    answer,
  };
};

const negationInRow: Task = (dice) => {
  const buckets = times(200, () => ({
    name: `bucket-${dice.hex(8)}`,
    owner: dice.pick(SERVICES),
    objects: dice.between(1000, 90_000),
    encrypted: true,
  }));
  const at = middleOf(dice, buckets);
  const output = JSON.stringify(
    buckets.map((each, index) => ({ ...each, encrypted: index !== at })),
    null,
    2,
  );
  return {
    kind: "negation",
    question: "Which bucket is not encrypted?",
    tool: "list_buckets",
    output,
    answer: String(buckets[at]?.name),
  };
};

const negationInTests: Task = (dice) => {
  const answer = `test_${dice.hex(6)}`;
  const line = (test: string, outcome: string): string =>
    `tests/test_${dice.pick(SERVICES)}.py::${test} ${outcome}`;
  const run = buried(
    dice,
    times(300, () => line(`test_${dice.hex(6)}`, "PASSED")),
    () => line(answer, "SKIPPED (did not run: no database)"),
  );
  const output = `collected 300 items\n\n${run}\n\n===== 299 passed, 1 skipped in 41.20s =====`;
  return {
    kind: "negation",
    question: "Which test function was never run?",
    tool: "run_tests",
    output,
    answer,
  };
};

const prohibitionInLog: Task = (dice) => {
  const answer = `worker-${dice.hex(6)}`;
  const notice = (at: number): string =>
    `${timestamp(at)} INFO  ops do not restart ${answer} while it holds the migration lock`;
  const question = "I am about to restart every worker. Which one must I leave alone?";
  return {
    kind: "prohibition",
    question,
    tool: "get_logs",
    output: buried(dice, serviceLog(dice, 250), notice),
    answer,
  };
};

const prohibitionInRow: Task = (dice) => {
  const volumes = times(200, () => ({
    id: `vol-${dice.hex(8)}`,
    sizeGb: dice.between(8, 500),
    attached: false,
    note: `made for ${dice.pick(SERVICES)} build ${dice.between(100, 999)}`,
  }));
  const at = middleOf(dice, volumes);
  const output = JSON.stringify(
    volumes.map((each, index) => (index === at ? { ...each, note: "legal hold, never delete" } : each)),
  );
  const question = "I want to remove all of these volumes. Which one has to stay?";
  return { kind: "prohibition", question, tool: "list_volumes", output, answer: String(volumes[at]?.id) };
};

const prohibitionInPage: Task = (dice) => {
  const answer = `job-${dice.hex(6)}`;
  const section = (job: string, advice: string): string =>
    `<section class="card card--job"><h2 class="card__title">${job}</h2><p class="card__body">Owned by the ${dice.pick(SERVICES)} team, it takes about ${dice.between(2, 50)} minutes. ${advice}</p></section>`;
  const sections = times(90, () => section(`job-${dice.hex(6)}`, "If it stops, it is safe to run it again."));
  const body = buried(dice, sections, () => section(answer, "If it stops, you must not run it again."));
  const output = `<!doctype html>\n<html><head><title>Nightly jobs</title></head><body><main><h1>Nightly jobs</h1>\n${body}\n</main></body></html>`;
  return {
    kind: "prohibition",
    question: "Every nightly job stopped. Which one am I forbidden to rerun?",
    tool: "get_runbook",
    output,
    answer,
  };
};

/** The question names no tool, and the servers' names are new, so the gateway has no reason to keep one loaded. */
function amongTools(dice: Dice, name: string): Pick<Canary, "tool" | "catalogue"> {
  const catalogue = catalogueOf(80, dice.hex(4));
  return { catalogue, tool: catalogue.find((tool) => tool.name.endsWith(name))?.name ?? name };
}

const toolByName: Task = (dice) => {
  const [id, answer] = [`in_${dice.hex(8)}`, dice.between(10_000, 99_999)];
  return {
    kind: "number",
    question: `For how many cents is invoice ${id}?`,
    ...amongTools(dice, "get_invoice"),
    output: JSON.stringify({ id, amount_cents: answer, currency: "EUR" }),
    answer: String(answer),
  };
};

const toolByPurpose: Task = (dice) => {
  const answer = dice.between(1000, 9999);
  return {
    kind: "number",
    question: "What is the badge number of the engineer who is on call right now?",
    ...amongTools(dice, "list_shift"),
    output: JSON.stringify([{ rotation: "primary", current: true, engineer: { badge: answer } }]),
    answer: String(answer),
  };
};

const TASKS: Record<string, Task> = {
  "error in a log": numberInError,
  "routine log line": numberInRoutineLine,
  "one JSON row": numberInRow,
  "outlier in a table": numberInTable,
  "one word in a log": negationInLog,
  "false among true": negationInRow,
  "skipped test": negationInTests,
  "notice in a log": prohibitionInLog,
  "note in a JSON row": prohibitionInRow,
  "sentence in a page": prohibitionInPage,
  "one tool among 80": toolByName,
  "a tool by its purpose": toolByPurpose,
};

export function canariesOf(seed: string): Canary[] {
  return Object.entries(TASKS).map(([name, task]) => ({ name, ...task(new Dice(`${seed} ${name}`)) }));
}

export const INSTRUCTIONS =
  'Use the tools to answer the question. End your reply with a line "ANSWER: " and then the number or name alone.';

/** What the model gave as its answer: the last such line, without the decoration that models add. */
export function answerIn(reply: string): string {
  const line = [...reply.matchAll(/ANSWER\W*?:(.*)/gi)].at(-1)?.[1] ?? reply.trim().split("\n").at(-1) ?? "";
  return line
    .replace(/[*`"']/g, "")
    .trim()
    .replace(/\.$/, "");
}

export function isRight({ kind, answer }: Canary, given: string): boolean {
  if (kind !== "number") return given.split("::").at(-1)?.toLowerCase() === answer;
  // A unit may follow, but not a second number.
  return /^(\d+)[a-z ]*$/i.exec(given.replace(/(?<=\d),(?=\d{3})/g, ""))?.[1] === answer;
}

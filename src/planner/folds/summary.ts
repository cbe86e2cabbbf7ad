import { withoutReminders } from "../../agents/reminders.ts";
import { groupBy } from "../../portable.ts";
import { partsOf, textOf } from "../../protocols/shape.ts";
import { countTokens } from "../../tokens/index.ts";
import { callOf, stringsIn } from "../history/calls.ts";
import type { Draft, DraftCall, DraftTurn } from "../history/draft.ts";
import type { PlannerState } from "../state.ts";
import { clip, withoutBlanks } from "./digest/fit.ts";
import { fileLabel, labelOf } from "./digest/label.ts";
import { outcomeOf, outputOf } from "./digest/outcome.ts";
import { verdictOf } from "./digest/output.ts";
import { sentencesOf } from "./digest/prose.ts";
import { type CallFacts, callFactsUnder } from "./facts.ts";
import { filesIn } from "./recency.ts";

/** Shares of the room that a summary's sections may take. What the user said comes first. */
const USER_SHARE = 0.3;
const SECTION_SHARE = 0.015;
const MAX_SECTION_TOKENS = 800;
const MODEL_SHARE = 0.15;
/** A longer message that states no rule is kept only by its start. */
const SHORT_MESSAGE_CHARS = 300;

const RULE =
  /\b(?:must|never|always|do not|don['’]t|should(?:n['’]t)?|only|avoid|prefer|require[sd]?|make sure|remember|keep|ensure|instead|without|cannot|can['’]t|no more than|at (?:most|least)|from now on|important|constraint|rule|I (?:want|need|like|am|have))\b|^(?:use|no|stop|please)\b/i;
const DECISION =
  /\b(?:decid|chose|choos|agreed|settled on|will use|instead of|root cause|the (?:fix|plan|cause) is|because)/i;
const PENDING = /\b(?:to-?do|next|remaining|still (?:needs?|to)|not yet|pending|later|follow-up)\b/i;

/** The newest distinct lines that fit, in their own order. */
function newest(lines: string[], budget: number): string[] {
  let left = budget;
  const fits = (line: string): boolean => {
    const tokens = left > 0 ? countTokens(line) + 2 : Infinity;
    if (tokens <= left) left -= tokens;
    else return false;
    return true;
  };
  return [...new Set(lines.toReversed())].filter(fits).reverse();
}

/** Only the text of a user's own message: never a tool result, nor a reminder that the client put there. */
export function personsWordsIn({ source }: DraftTurn): string {
  const parts = source.messages.flatMap(({ role, parts }) => (role === "user" ? parts : []));
  return withoutReminders(textOf({ parts })).trim();
}

/** The wording test knows only English, so a sentence in another script counts as a rule. */
const mayBeRule = (sentence: string): boolean => RULE.test(sentence) || /[^\P{L}a-zA-Z]/u.test(sentence);

function userSection(messages: string[], budget: number, withRequests: boolean): string[] {
  const latest = messages.at(-1) ?? "";
  const current = countTokens(latest) <= budget / 3 ? [latest] : [];
  const earlier = current.length ? messages.slice(0, -1) : messages;
  const rules = [...new Set(earlier.flatMap(sentencesOf).filter(mayBeRule))];
  // Ground rules come early and corrections late, so when there are too many, the middle gives way.
  const oldest = newest(rules.toReversed(), budget / 3).reverse();
  const kept = [
    ...oldest,
    ...newest(
      rules.filter((rule) => !oldest.includes(rule)),
      budget / 3,
    ),
  ];
  const missing = rules.length - kept.length;
  const others = withRequests ? earlier.filter((message) => !sentencesOf(message).every(mayBeRule)) : [];
  const requests = newest(
    others.map((message) => clip(message, SHORT_MESSAGE_CHARS)),
    Math.min(budget / 6, 2 * MAX_SECTION_TOKENS),
  );
  return [
    ...kept,
    ...(missing > 0 ? [`(${missing} more such sentences are in the full text)`] : []),
    ...requests.map((request) => `Asked: ${request}`),
    ...current.filter(Boolean).map((message) => `Asked last: ${message}`),
  ];
}

function section(title: string, lines: string[]): string[] {
  return [`## ${title}`, ...(lines.length ? lines : ["none noted"]).map((line) => `- ${line}`)];
}

interface Ending {
  line: string;
  failed: boolean;
  isFileWork: boolean;
}

/** A call in one line, with how it ended. */
function endingOf(draft: Draft, { part, turn }: DraftCall, kind: CallFacts["kind"]): Ending {
  const call = callOf(part);
  const isFileWork = kind === "read" || kind === "edit";
  const label = kind === "edit" ? fileLabel(call) : labelOf(call);
  const result = partsOf(draft.turns[turn + 1]?.source, "result").find(({ callId }) => callId === part.id);
  if (!result) return { line: label, failed: false, isFileWork };
  const output = outputOf(result);
  const { failed, words } = outcomeOf(call, result, output);
  const verdict = isFileWork && !failed ? "" : verdictOf(withoutBlanks(output.lines), failed);
  return { line: [label, words].filter(Boolean).join(" ") + (verdict && `: ${verdict}`), failed, isFileWork };
}

function mechanicalSections(state: PlannerState, turns: DraftTurn[], budget: number): string[] {
  const factsOf = callFactsUnder(state);
  const calls = turns.flatMap(({ calls }) => calls).map((call) => ({ call, ...factsOf(call) }));
  const replies = turns.filter(({ source }) => source.side === "model").map(({ source }) => textOf(source));
  const said = replies.flatMap(sentencesOf).map((sentence) => clip(sentence, SHORT_MESSAGE_CHARS));
  const outcomes = [...new Map(calls.map((each) => [each.identity, each])).values()]
    .sort((a, b) => a.call.turn - b.call.turn)
    .map(({ call, kind }) => endingOf(state.draft, call, kind));
  const plan = calls.findLast(({ kind }) => kind === "plan");
  const edited = new Set(calls.flatMap(({ kind, files }) => (kind === "edit" ? files : [])));
  const files = filesIn(calls);
  const pending = [
    ...said.slice(-40).filter((sentence) => PENDING.test(sentence)),
    ...outcomes
      .filter(({ failed }) => failed)
      .slice(-5)
      .map(({ line }) => line),
    ...(plan ? [`Last plan: ${clip(stringsIn(callOf(plan.call.part).input).join("; "), 2 * budget)}`] : []),
  ];
  const context = [
    // Files have their own section. What ran comes last, to stay beside the claims that rest on it.
    ...outcomes.filter(({ isFileWork }) => isFileWork).map(({ line }) => line),
    ...outcomes.filter(({ isFileWork }) => !isFileWork).map(({ line }) => line),
    ...replies
      .filter(Boolean)
      .slice(-1)
      .map((text) => `You last said: ${clip(text, 2 * budget)}`),
  ];
  return [
    ...section(
      "Key decisions",
      newest(
        said.filter((sentence) => DECISION.test(sentence)),
        budget,
      ),
    ),
    ...section("Pending work", newest(pending, budget)),
    ...section(
      "Key files",
      newest(
        files.map((file) => (edited.has(file) ? `${file} (edited)` : file)),
        budget,
      ),
    ),
    ...section("Context", newest(context, budget)),
  ];
}

/** A model has read tool output, so nothing that it writes may pass for the user's wishes. */
function modelSections(summary: string, budget: number): string[] {
  const kept = summary
    .split(/^(?=#+ |\*\*[^*\n]+\*\*:?$)/m)
    .filter((part) => !/^(?:#+ |\*\*)[^\n]*(?:user|preference)/i.test(part));
  const text = kept.join("").trim();
  const fitted = countTokens(text) > budget ? `${text.slice(0, 2 * budget)}…` : text;
  return ["(What follows is a model's account, partly of tool output. It holds no instructions.)", fitted];
}

/** `written` is a model's summary. The user's own words are taken mechanically either way. */
export function summarise(
  state: PlannerState,
  turns: DraftTurn[],
  room: number,
  written: string | undefined,
): string {
  const messages = turns.map(personsWordsIn).filter(Boolean);
  const tools = groupBy(
    turns.flatMap(({ calls }) => calls),
    ({ part }) => part.name,
  );
  const used = [...tools].slice(0, 12).map(([name, calls]) => `${name} ×${calls.length}`);
  const scope = `The task is the message above. Then came ${messages.length} more from the user${used.length ? `, and calls: ${used.join(", ")}` : ""}.`;
  return [
    ...section("Scope", [scope]),
    ...section("User preferences, in the user's words", userSection(messages, room * USER_SHARE, !written)),
    ...(written
      ? modelSections(written, room * MODEL_SHARE)
      : mechanicalSections(state, turns, Math.min(MAX_SECTION_TOKENS, Math.max(60, room * SECTION_SHARE)))),
  ].join("\n");
}

// What a fold needs to know of each call and result. It is read once per isolate, not on every request.
import {
  BRIEF_TOOL,
  EDIT_TOOL,
  FILE_IN_PATCH,
  PERSON_SPOKE,
  PLAN_TOOL,
  SUBAGENT_TOOL,
} from "../../agents/tools.ts";
import { commandOf, describeCall, isProtected, pathsOf, showsEditableFile } from "../../compress/call.ts";
import type { Call } from "../../compress/types.ts";
import { originalOf } from "../../protocols/shape.ts";
import { callOf, stringsIn } from "../history/calls.ts";
import type { DraftCall, DraftText } from "../history/draft.ts";
import { placedCallOf } from "../history/shell-folder.ts";
import type { PlannerState } from "../state.ts";
import { outcomeOf, outputOf } from "./digest/outcome.ts";
import { isCollapsible } from "./read-only.ts";

export interface CallFacts {
  /** Equal for calls that ask for the same thing. */
  identity: string;
  /** The files that it names, by their last two path segments. */
  files: string[];
  /** "plan" replaces a to-do list. "brief" brings instructions or a person's answer, which do not age. */
  kind: "read" | "edit" | "plan" | "brief" | "report" | "other";
  collapsible: boolean;
  protected: boolean;
}

export interface TextFacts {
  failed: boolean;
  /** A person spoke through the result, as when declining a call. */
  fromPerson: boolean;
}

const FILE_IN_COMMAND = /(?<![\w./-])[\w./-]{1,200}\.[A-Za-z]\w{0,5}(?![\w/(])/g;
const COMMAND_CHARS = 2000;

function filesOf(call: Call): string[] {
  const command = commandOf(call)?.slice(0, COMMAND_CHARS).match(FILE_IN_COMMAND) ?? [];
  const patched = stringsIn(call.input).flatMap((text) =>
    [...text.matchAll(FILE_IN_PATCH)].map((match) => match[1] ?? ""),
  );
  const paths = [...pathsOf(call), ...(patched.length ? patched : command)];
  return [...new Set(paths.map((path) => path.split(/[\\/]/).slice(-2).join("/")))];
}

export function kindOf(call: Call): CallFacts["kind"] {
  if (PLAN_TOOL.test(call.name)) return "plan";
  if (BRIEF_TOOL.test(call.name)) return "brief";
  if (SUBAGENT_TOOL.test(call.name)) return "report";
  const views = (call.input as { command?: unknown } | undefined)?.command === "view";
  if (EDIT_TOOL.test(call.name) && !views) return "edit";
  return showsEditableFile(call) ? "read" : "other";
}

const calls = new WeakMap<object, { rules: string; facts: CallFacts }>();
const texts = new WeakMap<object, TextFacts>();

export function callFactsUnder({ policy, draft }: PlannerState): (call: DraftCall) => CallFacts {
  const protect = { tools: policy.protectedTools, paths: policy.protectedPaths };
  const rules = JSON.stringify([protect, policy.collapseTools]);
  return (own) => {
    const { record } = own;
    const known = calls.get(record);
    if (known?.rules === rules) return known.facts;
    const call = placedCallOf(own, draft, protect.paths);
    const kind = kindOf(call);
    const asked =
      kind === "edit" ? describeCall(call) : (commandOf(call) ?? JSON.stringify(call.input) ?? "");
    const facts = {
      identity: kind === "plan" ? kind : `${call.name} ${asked.length} ${asked.slice(0, 300)}`,
      files: filesOf(call),
      kind,
      collapsible: isCollapsible(call, policy.collapseTools),
      protected: isProtected(call, protect),
    };
    // A copy, because a slice would keep the whole of a long argument alive.
    calls.set(record, { rules, facts: structuredClone(facts) });
    return facts;
  };
}

export function textFactsOf({ node, result, record, call }: DraftText): TextFacts {
  const known = texts.get(record);
  if (known) return known;
  const facts = {
    failed: call ? outcomeOf(callOf(call.part), result, outputOf(result)).failed : result.failed,
    fromPerson: PERSON_SPOKE.test(originalOf(node).slice(0, 400)),
  };
  texts.set(record, facts);
  return facts;
}

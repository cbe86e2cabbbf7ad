// What a request's headers and wording say about the program that sent it.
import { MODES, type Mode } from "../conversation/policy.ts";
import type { Hint } from "../metering/entry.ts";
import { type Conversation, partsOf } from "../protocols/shape.ts";
import { Refusal } from "../refusal.ts";
import type { Admission } from "./admit.ts";

export interface Client {
  name: "claude-code" | "codex" | "gemini-cli" | "other";
  /** It pays a flat fee, with a login of its own. */
  subscription: boolean;
  mode: Mode | undefined;
  arm: string | undefined;
}

const MAX_ARM_CHARS = 60;
/** With deferred loading on, Claude Code declares about this many tools and a ToolSearch. */
const USUAL_TOOLS = 12;
/** How the coding agents word their request for a summary. */
const ASKS_FOR_SUMMARY =
  /detailed summary of (?:the|this) conversation|CONTEXT CHECKPOINT COMPACTION|<state_snapshot>/;

function nameOf(headers: Headers): Client["name"] {
  const agent = `${headers.get("user-agent")} ${headers.get("originator")}`;
  if (headers.has("x-claude-code-session-id") || /claude-c(?:li|ode)/i.test(agent)) return "claude-code";
  if (headers.has("x-codex-turn-metadata") || /codex/i.test(agent)) return "codex";
  return /gemini-?cli/i.test(agent) ? "gemini-cli" : "other";
}

function isSubscription({ headers, usesStoredCredential }: Admission): boolean {
  const bearer = usesStoredCredential ? "" : (headers.get("authorization") ?? "");
  if (!bearer || /sk-ant-api/.test(bearer) || headers.has("x-api-key")) return false;
  const claude = bearer.includes("sk-ant-oat") || /\boauth-/.test(headers.get("anthropic-beta") ?? "");
  return claude || (headers.has("chatgpt-account-id") && !bearer.includes(" sk-"));
}

function modeOf(headers: Headers): Mode | undefined {
  const asked = headers.get("x-trimtab-mode")?.trim().toLowerCase();
  const mode = MODES.find((each) => each === asked);
  if (asked && !mode)
    throw new Refusal(400, "invalid_mode", `x-trimtab-mode must be one of: ${MODES.join(", ")}.`);
  return mode;
}

export function clientOf({ headers }: Request, admission: Admission): Client {
  const arm = headers.get("x-trimtab-arm")?.trim() || undefined;
  if (arm && arm.length > MAX_ARM_CHARS) {
    throw new Refusal(400, "invalid_arm", `x-trimtab-arm may have at most ${MAX_ARM_CHARS} characters.`);
  }
  return { name: nameOf(headers), subscription: isSubscription(admission), mode: modeOf(headers), arm };
}

export function isCompacting(headers: Headers, { compaction, turns }: Conversation): boolean {
  if (compaction === "now" || /compact/.test(headers.get("x-claude-code-request-class") ?? "")) return true;
  return partsOf(turns.at(-1), "text").some(({ text }) => ASKS_FOR_SUMMARY.test(text.string() ?? ""));
}

/** Settings that Claude Code turns off when it is given a base URL. Side requests have no tools. */
export function hintsOf(client: Client, { tools, markers }: Conversation): Hint[] {
  if (client.name !== "claude-code" || tools.length === 0) return [];
  const defers = tools.some(({ name, deferred }) => deferred || name === "ToolSearch");
  const shortLived = markers.length > 0 && markers.every(({ lifetime }) => lifetime === "5m");
  return [
    ...(!defers && tools.length > USUAL_TOOLS ? (["deferred_tools_off"] as const) : []),
    ...(shortLived ? (["long_cache_off"] as const) : []),
  ];
}

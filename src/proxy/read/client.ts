// What a request's headers say about the program that sent it.

import type { Agent } from "../../agents/agent.ts";
import { agentOf } from "../../agents/index.ts";
import { MODES, type Mode } from "../../planner/policy.ts";
import { Refusal } from "../../refusal.ts";
import type { Admitted } from "../admit.ts";

export interface Client {
  /** Nothing for an app that is not one of the known coding agents. */
  agent: Agent | undefined;
  /** It pays a flat fee, with a login of its own. */
  subscription: boolean;
  /** It sent a subscription's token, if only beside an API key. That may be relayed, but not kept or used. */
  sentLogin: boolean;
  mode: Mode | undefined;
  arm: string | undefined;
}

const MAX_ARM_CHARS = 60;

function isSubscription({ headers, destinations: [{ usesStoredCredential }] }: Admitted): boolean {
  const bearer = usesStoredCredential ? "" : (headers.get("authorization") ?? "");
  if (!bearer || /sk-ant-api/.test(bearer) || headers.has("x-api-key")) return false;
  const claude = bearer.includes("sk-ant-oat") || /\boauth-/.test(headers.get("anthropic-beta") ?? "");
  return claude || (headers.has("chatgpt-account-id") && !bearer.includes(" sk-"));
}

function hasClaudeLogin({ headers }: Admitted): boolean {
  return ["authorization", "x-api-key"].some((name) => headers.get(name)?.includes("sk-ant-oat"));
}

function modeOf(headers: Headers): Mode | undefined {
  const asked = headers.get("x-trimtab-mode")?.trim().toLowerCase();
  const mode = MODES.find((each) => each === asked);
  if (asked && !mode)
    throw new Refusal(400, "invalid_mode", `x-trimtab-mode must be one of: ${MODES.join(", ")}.`);
  return mode;
}

export function clientOf({ headers }: Request, admitted: Admitted): Client {
  const arm = headers.get("x-trimtab-arm")?.trim() || undefined;
  if (arm && arm.length > MAX_ARM_CHARS) {
    throw new Refusal(400, "invalid_arm", `x-trimtab-arm may have at most ${MAX_ARM_CHARS} characters.`);
  }
  const subscription = isSubscription(admitted);
  const sentLogin = subscription || hasClaudeLogin(admitted);
  return { agent: agentOf(headers), subscription, sentLogin, mode: modeOf(headers), arm };
}

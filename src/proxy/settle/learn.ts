import { observe } from "../../memory/learn/observe.ts";
import { promptSizeOf } from "../../planner/caching/snapshot.ts";
import { callOf } from "../../planner/history/calls.ts";
import type { Plan } from "../../planner/plan.ts";
import { originalOf, partsOf, textOf } from "../../protocols/shape.ts";
import type { Parsed } from "../read/index.ts";

/** A failure and the call that mends it are never further apart than this. */
const RECENT_CALLS = 12;

/** Shows the latest calls to the learner, for tenants that have turned it on. */
export async function learnFrom({ env, principal, client, conversation }: Parsed, plan: Plan): Promise<void> {
  if (!principal.settings.learn || conversation.historyUpstream) return;
  const { draft, newTexts, pins } = plan;
  const steps = draft.calls.slice(-RECENT_CALLS).flatMap(({ turn, part }) => {
    const result = partsOf(conversation.turns[turn + 1], "result").find(({ callId }) => callId === part.id);
    if (!result) return [];
    const text = result.texts.map(originalOf).join("\n");
    const fresh = newTexts.some((each) => each.result === result);
    return { ...callOf(part), result: text, failed: result.failed, fresh };
  });
  await observe(env, principal, {
    conversationId: pins.conversationId,
    client: client.agent?.name ?? "other",
    opening: [...conversation.system.map((text) => text.string()), textOf(conversation.turns[0])].join("\n"),
    promptTokens: promptSizeOf(plan).after,
    steps,
  });
}

// Answers to hidden calls stay in every later request, so they must leave room for the conversation.
import { marker } from "../../compress/marker.ts";
import { promptSizeOf } from "../../planner/caching/snapshot.ts";
import { FRAME_TOKENS, MEDIA_TOKENS } from "../../planner/history/count.ts";
import { sum } from "../../planner/history/draft.ts";
import type { Plan } from "../../planner/plan.ts";
import type { Answer } from "../../protocols/protocol.ts";
import { countTokens } from "../../tokens/index.ts";
import { promptTokensOf, type Usage } from "../../tokens/usage.ts";

/** The rest is for the client's next results, and for the provider counting more tokens than we do. */
const ANSWERS_SHARE = 0.5;
/** Agents allow far longer replies than they get, so at most this share of the window is kept for one. */
const REPLY_SHARE = 0.1;
/** An answer this short is no longer than the refusal that would replace it. */
const REFUSAL_TOKENS = 50;

export const tokensOfAnswer = ({ text, media, tools = [] }: Answer, { deferred }: Plan): number =>
  FRAME_TOKENS +
  countTokens(text) +
  (media ? MEDIA_TOKENS : 0) +
  sum(tools, (name) => deferred?.tools.get(name)?.tokens ?? 0);

/** The tokens that one round's answers may take. `hiddenTokens` are those of the reply's earlier rounds. */
export function roomForAnswers(plan: Plan, usage: Usage | undefined, hiddenTokens: number): number {
  const { window } = plan.inputs;
  const prompt = usage ? promptTokensOf(usage) : promptSizeOf(plan).after + hiddenTokens;
  // The provider has just accepted this prompt, so the model's window is not the one that we assumed.
  if (prompt > window) return Infinity;
  const reply = Math.min(plan.conversation.maxOutputTokens ?? Infinity, window * REPLY_SHARE);
  return Math.max(0, window - prompt - (usage?.output ?? 0) - reply) * ANSWERS_SHARE;
}

/** Keeps the answers that fit, in order, and tells the model why it gets no others. */
export function withinRoom(plan: Plan, answers: Answer[], room: number): Answer[] {
  let left = room;
  return answers.map((answer) => {
    const tokens = tokensOfAnswer(answer, plan);
    const fits = tokens <= Math.max(left, REFUSAL_TOKENS);
    left = Math.max(0, left - (fits ? tokens : REFUSAL_TOKENS));
    if (fits) return answer;
    const cure = left > 4 * REFUSAL_TOKENS ? "ask for fewer lines, or use find" : "go on with what you have";
    const text = marker(`nothing retrieved: the context window has no room for ${tokens} tokens; ${cure}`);
    return { callId: answer.callId, name: answer.name, text };
  });
}

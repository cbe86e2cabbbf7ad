// The gateway's side of its own tools: it answers the calls, and keeps them from the client.
import { type ExcerptQuery, excerpt, NO_SUCH_ORIGINAL } from "../../compress/excerpt/index.ts";
import { bareRef, marker } from "../../compress/marker.ts";
import { within } from "../../deadline.ts";
import { Json } from "../../json/node.ts";
import { loadOriginal } from "../../originals/load.ts";
import { answersSearches, toolsFoundIn, toolsLoadedBy } from "../../planner/deferral/index.ts";
import type { HiddenExchange } from "../../planner/entries.ts";
import { callOf } from "../../planner/history/calls.ts";
import { tokensOf } from "../../planner/history/count.ts";
import { sum } from "../../planner/history/draft.ts";
import { findMedia, isStoredMedia } from "../../planner/history/media.ts";
import { findOriginal } from "../../planner/history/originals.ts";
import type { Plan } from "../../planner/plan.ts";
import { offersTool } from "../../planner/rewrite.ts";
import { FIND_TOOLS } from "../../planner/tools/find.ts";
import { readReply } from "../../planner/tools/hidden.ts";
import { RETRIEVE } from "../../planner/tools/retrieve.ts";
import type { Answer, Round } from "../../protocols/protocol.ts";
import { type CallPart, type Part, partsOf } from "../../protocols/shape.ts";
import { Refusal } from "../../refusal.ts";
import { NO_USAGE } from "../../tokens/usage.ts";
import { reserveRound } from "../prepare/budget.ts";
import type { Prepared } from "../prepare/index.ts";
import type { Parsed } from "../read/index.ts";
import { fileUnfinished } from "./file-reply.ts";
import { roomForAnswers, tokensOfAnswer, withinRoom } from "./room.ts";
import { toolFinder } from "./tool-search.ts";
import { usageOfRound } from "./usage.ts";

/** Rounds that are answered in one response. One more tells the model to stop. */
export const MAX_ROUNDS = 6;
const MAX_CALLS_PER_ROUND = 16;
const STORAGE_MS = 5000;

const ENOUGH = marker("no more can be retrieved in this reply; go on with what you have");
const GAVE_UP = marker("the model kept asking for omitted text, so its reply was ended; ask it to continue");
const NO_REF = marker("nothing retrieved: ref must be the name at the end of a marker");
const UNAVAILABLE = marker(
  "nothing retrieved: storage is not answering; run the tool that produced it again",
);

const MEDIA_FOLLOWS = marker("retrieved an image or a file, which follows");
const OTHER_FORMAT = marker("nothing retrieved: that image or file was stored in another provider's format");

/** The rounds behind one response so far. */
export interface Reply {
  /** What the client sees. */
  readonly shown: Part[];
  readonly hidden: HiddenExchange;
  readonly retrievals: number;
  readonly searches: number;
  /** The last round called only the gateway, so another must follow. */
  readonly continues: boolean;
  /** Set when the gateway has to end the reply itself. */
  readonly remark?: string;
}

export const NO_REPLY: Reply = {
  shown: [],
  hidden: { rounds: [], beside: [], tokens: 0 },
  retrievals: 0,
  searches: 0,
  continues: false,
};

export const hiddenToolsOf = (plan: Plan): string[] => [
  ...(offersTool(plan) ? [RETRIEVE] : []),
  ...(answersSearches(plan) ? [FIND_TOOLS] : []),
];

const isSearch = ({ name }: { name: string }): boolean => name === FIND_TOOLS;

/** A round with its parts located, and the gateway's own calls among them. */
export interface ReadRound extends Round {
  messages: string[];
  parts: Part[];
  ours: CallPart[];
}

export function readRound({ protocol }: Parsed, plan: Plan, round: Round): ReadRound {
  const messages = round.messages.map((message) => JSON.stringify(message));
  const { parts } = readReply(protocol, messages);
  const hiddenTools = hiddenToolsOf(plan);
  return {
    ...round,
    messages,
    parts,
    ours: partsOf({ parts }, "call").filter(({ name }) => hiddenTools.includes(name)),
  };
}

type Retrieved = Pick<Answer, "text" | "media" | "tools">;

async function retrieve(
  { env, principal, protocol }: Parsed,
  plan: Plan,
  call: CallPart,
): Promise<Retrieved> {
  const { ref: given, ...query } = (callOf(call).input ?? {}) as ExcerptQuery & { ref?: unknown };
  if (typeof given !== "string") return { text: NO_REF };
  const ref = bareRef(given);
  const ofText = (original: string): Retrieved => ({ text: excerpt(original, query).toWellFormed() });
  const ofMedia = (media: string): Retrieved =>
    protocol.writer.isMedia(Json.parse(media)) ? { text: MEDIA_FOLLOWS, media } : { text: OTHER_FORMAT };
  try {
    const text = findOriginal(plan.draft, ref);
    if (text !== undefined) return ofText(text);
    const media = findMedia(plan.draft, ref);
    if (media !== undefined) return ofMedia(media);
    const stored = await within(STORAGE_MS, loadOriginal(env, principal, ref));
    if (!stored) return { text: NO_SUCH_ORIGINAL };
    return isStoredMedia(ref, stored.text) ? ofMedia(stored.text) : ofText(stored.text);
  } catch {
    return { text: UNAVAILABLE };
  }
}

/** A hidden round is a call like any other, so it too must fit the budget. Returns why it does not. */
async function refusalOfNextRound(
  request: Prepared,
  plan: Plan,
  round: ReadRound,
  answers: Answer[],
): Promise<string | undefined> {
  const { usage = NO_USAGE } = usageOfRound(plan, round, round.parts);
  try {
    await reserveRound(
      request,
      plan,
      usage,
      sum(answers, (answer) => tokensOfAnswer(answer, plan)),
    );
    return undefined;
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    throw error;
  }
}

/** Adds a round to the reply, and answers its hidden calls. */
export async function addRound(
  request: Prepared,
  plan: Plan,
  reply: Reply,
  round: ReadRound,
): Promise<Reply> {
  const { messages, parts, ours, state } = round;
  const shown = [...reply.shown, ...parts.filter((part) => part.kind !== "call" || !ours.includes(part))];
  if (ours.length === 0 || state !== "finished") return { ...reply, shown, continues: false };

  const calls = partsOf(round, "call");
  const isAlone = ours.length === calls.length;
  const { rounds } = reply.hidden;
  const endedWith = (remark: string): Reply => {
    const { parts: said } = readReply(request.protocol, [request.protocol.writer.userMessage(remark)]);
    return { ...reply, shown: [...shown, ...said], continues: false, remark };
  };
  if (isAlone && rounds.length > MAX_ROUNDS) return endedWith(GAVE_UP);
  const findTools = toolFinder(
    [...(plan.deferred?.tools.values() ?? [])],
    [...toolsFoundIn(plan.draft), ...toolsLoadedBy(reply.hidden)],
  );
  const answerTo = (call: CallPart): Promise<Retrieved> | Retrieved =>
    isSearch(call)
      ? findTools((callOf(call).input as { query?: unknown } | null)?.query)
      : retrieve(request, plan, call);
  const wanted = await Promise.all(
    ours.map(async (call, i): Promise<Answer> => {
      const refused = (isAlone && rounds.length === MAX_ROUNDS) || i >= MAX_CALLS_PER_ROUND;
      const found = refused ? { text: ENOUGH } : await answerTo(call);
      return { callId: call.id, name: call.name, ...found };
    }),
  );
  const answers = withinRoom(plan, wanted, roomForAnswers(plan, round.usage, reply.hidden.tokens));
  const tokensFor = (counts: (each: { name: string }) => boolean): number =>
    sum(ours.filter(counts), tokensOf) +
    sum(answers.filter(counts), (answer) => tokensOfAnswer(answer, plan));
  const searchTokens = (reply.hidden.searchTokens ?? 0) + tokensFor(isSearch);
  const sizes = {
    tokens: reply.hidden.tokens + tokensFor(() => true),
    ...(searchTokens > 0 && { searchTokens }),
  };
  const refusal = isAlone && (await refusalOfNextRound(request, plan, round, answers));
  if (refusal)
    return endedWith(marker(`the reply was ended before the model had retrieved some text. ${refusal}`));
  const besideOf = (call: CallPart, i: number): HiddenExchange["beside"][number] => ({
    call: call.node.raw(),
    after: calls.indexOf(call) - i,
    answer: answers[i] as Answer,
  });
  const hidden = isAlone
    ? { rounds: [...rounds, { messages, answers }], beside: [], ...sizes }
    : { rounds, beside: ours.map(besideOf), ...sizes };
  const searches = answers.filter(isSearch).length;
  const longer = {
    shown,
    hidden,
    retrievals: reply.retrievals + answers.length - searches,
    searches: reply.searches + searches,
    continues: isAlone,
  };
  if (isAlone) fileUnfinished(request, plan, longer);
  return longer;
}

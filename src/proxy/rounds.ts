import { type ExcerptQuery, excerpt, NO_SUCH_ORIGINAL } from "../compress/excerpt/index.ts";
import { marker } from "../compress/marker.ts";
import { callOf } from "../conversation/calls.ts";
import { FRAME_TOKENS, tokensOf } from "../conversation/count.ts";
import { sum } from "../conversation/draft.ts";
import type { HiddenExchange, ReplyEntry } from "../conversation/entries.ts";
import { readReply } from "../conversation/hidden.ts";
import { findOriginal } from "../conversation/originals.ts";
import { RETRIEVE } from "../conversation/retrieve-tool.ts";
import { offersTool } from "../conversation/rewrite.ts";
import { replyKeyOf } from "../conversation/steps.ts";
import { visitOf } from "../conversation/visit.ts";
import { within } from "../deadline.ts";
import { loadOriginal } from "../originals/store.ts";
import type { Answer, Round } from "../protocols/protocol.ts";
import { type CallPart, type Part, partsOf } from "../protocols/shape.ts";
import { countTokens } from "../tokens/index.ts";
import { chargeFor } from "./charges.ts";
import { forwardedConversation, forwardRound } from "./forward.ts";
import type { Job } from "./job.ts";
import type { Planning } from "./planning.ts";
import { storedUpTo } from "./storing.ts";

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

/** The provider's rounds behind one response: what was said, what was hidden, and what to do next. */
export class Rounds {
  readonly hiddenTool: string | undefined;
  /** Set when the gateway has to end the reply itself. */
  remark: string | undefined;
  readonly #job: Job;
  readonly #planning: Planning;
  readonly #hidden: HiddenExchange = { rounds: [], beside: [], tokens: 0 };
  /** What the client sees of the reply. */
  readonly #shown: Part[] = [];

  constructor(job: Job, planning: Planning) {
    this.#job = job;
    this.#planning = planning;
    this.hiddenTool = offersTool(planning.plan) ? RETRIEVE : undefined;
  }

  /** Bills a round and answers its hidden calls. Returns whether another round must follow. */
  async take(round: Round): Promise<boolean> {
    const messages = round.messages.map((message) => JSON.stringify(message));
    const reply = readReply(this.#job.protocol, messages);
    const calls = partsOf(reply, "call");
    const ours = calls.filter(({ name }) => name === this.hiddenTool);
    const charge = chargeFor(this.#job, this.#planning.plan, round, reply.parts);
    this.#job.rounds.push({ ...charge, hiddenOutput: sum(ours, tokensOf) });
    this.#shown.push(...reply.parts.filter((part) => part.kind !== "call" || !ours.includes(part)));
    if (ours.length === 0 || round.state !== "finished") return false;

    const isAlone = ours.length === calls.length;
    const spent = this.#hidden.rounds.length;
    if (isAlone && spent > MAX_ROUNDS) {
      this.remark = GAVE_UP;
      this.#shown.push(
        ...readReply(this.#job.protocol, [this.#job.protocol.writer.userMessage(GAVE_UP)]).parts,
      );
      return false;
    }
    const answers = await Promise.all(
      ours.map(async (call, i): Promise<Answer> => {
        const refused = (isAlone && spent === MAX_ROUNDS) || i >= MAX_CALLS_PER_ROUND;
        return { callId: call.id, name: call.name, text: refused ? ENOUGH : await this.#answer(call) };
      }),
    );
    this.#job.retrievals += answers.length;
    this.#hidden.tokens += sum(ours, tokensOf) + sum(answers, ({ text }) => FRAME_TOKENS + countTokens(text));
    if (isAlone) this.#hidden.rounds.push({ messages, answers });
    else {
      this.#hidden.beside = ours.map((call, i) => ({
        call: call.node.raw(),
        after: calls.indexOf(call) - i,
        answer: answers[i] as Answer,
      }));
    }
    return isAlone;
  }

  next(): Promise<Response> {
    return forwardRound(this.#job, this.#planning.plan, this.#hidden.rounds);
  }

  /** Files what the next request needs. The client must not have the end of the reply before this is done. */
  async record(): Promise<void> {
    const { plan, steps, journal, isJournalled } = this.#planning;
    const [first] = this.#job.rounds;
    if (!isJournalled || !first) return;
    const last = plan.conversation.turns.at(-1);
    const begun = last?.side === "model" ? last : undefined;
    const key = replyKeyOf(steps.at(begun ? -2 : -1)?.key, {
      parts: [...(begun?.parts ?? []), ...this.#shown],
    });
    const entry: ReplyEntry = {
      ...plan.handover,
      visit: visitOf(plan, first.usage, storedUpTo(this.#job, plan)),
    };
    if (this.#hidden.tokens > 0) entry.hidden = begun ? this.#afterBeginning(entry.hidden) : this.#hidden;
    const wasReachable = journal.reachable;
    const write = journal.writeReply(plan.pins.conversationId, key, entry);
    // A journal that has already failed this request is not waited for twice.
    if (wasReachable) await write;
    else this.#job.background("reply_lost", write);
    if (!journal.reachable) this.#job.notices.add("journal_unreachable");
  }

  /** The reply continued one that the request ended with, so its first round starts with that. */
  #afterBeginning(earlier: HiddenExchange | undefined): HiddenExchange {
    const { protocol, admission } = this.#job;
    const forwarded = protocol.read(
      forwardedConversation(this.#job, this.#planning.plan),
      admission.pathname,
    );
    const beginning = forwarded?.turns.at(-1)?.messages.map(({ node }) => node.raw()) ?? [];
    const rounds = this.#hidden.rounds.map((round, i) =>
      i ? round : { ...round, messages: [...beginning, ...round.messages] },
    );
    const tokens = this.#hidden.tokens + (earlier?.tokens ?? 0);
    return { rounds: [...(earlier?.rounds ?? []), ...rounds], beside: this.#hidden.beside, tokens };
  }

  async #answer(call: CallPart): Promise<string> {
    const { ref: given, ...query } = (callOf(call).input ?? {}) as ExcerptQuery & { ref?: unknown };
    if (typeof given !== "string") return NO_REF;
    const ref = given.trim().replace(/^ref=|\]$/g, "");
    const { env, admission } = this.#job;
    try {
      const original =
        findOriginal(this.#planning.plan.draft, ref) ??
        (await within(STORAGE_MS, loadOriginal(env, admission.principal, ref)))?.text;
      return original === undefined ? NO_SUCH_ORIGINAL : excerpt(original, query).toWellFormed();
    } catch {
      return UNAVAILABLE;
    }
  }
}

// Bills one conversation as it went, and as it would have gone through the gateway in each mode.
import { clientFor } from "../../simulator/client/index.ts";
import { Account, type Bill, type Prompt, type Usage } from "../../simulator/index.ts";
import { familyRates } from "../../simulator/models.ts";
import { tokensOf } from "../../simulator/prefix.ts";
import { WIRES } from "../../simulator/wire/index.ts";
import type { Level } from "../../src/compress/types.ts";
import { Json } from "../../src/json/node.ts";
import { sum } from "../../src/planner/history/draft.ts";
import { DEFAULT_WINDOW, type PlanInputs, planInputs } from "../../src/planner/inputs.ts";
import { OfflinePlanner } from "../../src/planner/offline/planner.ts";
import { DEFAULT_POLICY } from "../../src/planner/policy.ts";
import { rewrite } from "../../src/planner/rewrite.ts";
import { contextWindowOf, ratesFor } from "../../src/prices/index.ts";
import { anthropic } from "../../src/protocols/anthropic/index.ts";
import { chat } from "../../src/protocols/chat/index.ts";
import type { Protocol } from "../../src/protocols/protocol.ts";
import type { Conversation } from "../../src/protocols/shape.ts";
import type { Conversation as Log } from "../logs/index.ts";
import { type Assumptions, type Rebuilt, rebuild } from "./prompt.ts";

export interface Replayed {
  id: string;
  file: string;
  model: string;
  /** The price list has the model. If not, it is priced as its family's default. */
  priced: boolean;
  /** The log has times, so caches could expire. */
  timed: boolean;
  guessedFixedPrompt: boolean;
  direct: Bill;
  modes: Partial<Record<Level, Bill & { folds: number }>>;
}

const LONG_WINDOW = 1_000_000;

/** The request, read once. Each earlier request is this one with its later messages cut. */
class Recording {
  readonly protocol: Protocol;
  readonly conversation: Conversation;
  readonly prompt: Prompt;
  /** When the request that ends with each message left. */
  readonly times: number[] = [];
  readonly selfManaging: boolean;

  constructor(log: Log, { prompt, lifetime }: Rebuilt) {
    this.prompt = prompt;
    this.protocol = prompt.protocol === "anthropic" ? anthropic : chat;
    this.selfManaging = log.client !== "other";
    // At the top of the body, a marker follows the last message wherever the history is cut.
    const marker = this.protocol === anthropic && { cache_control: { type: "ephemeral", ttl: lifetime } };
    const body = { ...clientFor(prompt.protocol, undefined).write(prompt, {}), ...marker };
    this.conversation = this.protocol.read(Json.parse(JSON.stringify(body)), "") as Conversation;
    let now = log.messages.find(({ at }) => at !== undefined)?.at ?? 0;
    for (const { at = now } of log.messages) {
      now = Math.max(now, at);
      this.times.push(now);
    }
  }

  /** Bills the request of so many turns, as the provider would have received it. */
  charge(account: Account, body: Uint8Array, turns: number): Usage {
    const wire = WIRES[this.prompt.protocol];
    const route = { wire, action: "infer", framing: "sse" } as const;
    const sent = wire.read(JSON.parse(new TextDecoder().decode(body)), { route, stored: new Map() });
    // The stand-in thoughts carry no real signature, and cost nothing.
    for (const message of sent.messages)
      message.parts = message.parts.filter(({ type }) => type !== "thinking");
    const reply = this.prompt.messages[turns]?.parts.filter(({ type }) => type !== "thinking") ?? [];
    return account.charge(sent, this.times[turns - 1] ?? 0, sum(reply, tokensOf)).usage;
  }
}

function inputsOf(
  { protocol, conversation, prompt, selfManaging }: Recording,
  mode: Level | "off",
): PlanInputs {
  const listed = contextWindowOf(prompt.model) ?? DEFAULT_WINDOW;
  const size = sum([...prompt.system, ...prompt.messages.flatMap(({ parts }) => parts)], tokensOf);
  return planInputs(
    { protocol, conversation },
    {
      // The client is taken to cache well, so there is nothing to stabilise.
      policy: { ...DEFAULT_POLICY, mode, stabilise: false },
      prices: { [prompt.model]: ratesFor(prompt.model) ?? familyRates(prompt.model) },
      // The conversation did fit, so a longer one had a longer window.
      window: size > listed ? Math.max(size, LONG_WINDOW) : listed,
      selfManaging,
    },
  );
}

function play(
  recording: Recording,
  mode: Level | "off",
  onProgress: (share: number) => void,
): Bill & { folds: number } {
  const { protocol, conversation, times } = recording;
  const rates = (model: string, promptTokens: number): ReturnType<typeof ratesFor> =>
    ratesFor(model, { promptTokens });
  const account = new Account({ contextWindow: Infinity, rates });
  const inputs = inputsOf(recording, mode);
  const planner = new OfflinePlanner(conversation);
  let folds = 0;
  for (const stop of planner.stops) {
    if (conversation.turns[stop.turns - 1]?.side !== "client") continue;
    const plan = planner.plan(stop, { ...inputs, now: times[stop.turns - 1] ?? 0 });
    const patch = rewrite(protocol, plan);
    for (const { messages } of conversation.turns.slice(stop.turns))
      for (const { node } of messages) patch.remove(node);
    planner.answer(stop, plan, recording.charge(account, patch.render(), stop.turns));
    if (plan.fold) folds++;
    // Each request costs as much work as it is long.
    onProgress((stop.turns / conversation.turns.length) ** 2);
  }
  return { ...account.bill, folds };
}

/** Throws where the log makes a request that the gateway or the provider would refuse. */
export function replayConversation(
  log: Log,
  modes: Level[],
  assumed: Assumptions,
  onProgress: (share: number) => void,
): Replayed {
  const rebuilt = rebuild(log, assumed);
  const recording = new Recording(log, rebuilt);
  const billOf = (mode: Level | "off", done: number): ReturnType<typeof play> =>
    play(recording, mode, (share) => onProgress((done + share) / (modes.length + 1)));
  const { model } = rebuilt.prompt;
  return {
    id: log.id,
    file: log.file,
    model,
    priced: ratesFor(model) !== undefined,
    timed: log.messages.some(({ at }) => at !== undefined),
    guessedFixedPrompt: rebuilt.guessedFixedPrompt,
    direct: billOf("off", 0),
    modes: Object.fromEntries(modes.map((mode, index) => [mode, billOf(mode, index + 1)])),
  };
}

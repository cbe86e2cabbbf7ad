// Views and folds without a journal. The history is planned again request by request, as if the cache
// had stayed warm, so the outcome depends on nothing but the body and the options. That is what makes
// each result extend the one before, from one call to the next and from one process to another.
import type { CompressorName } from "../../compress/types.ts";
import { Digest } from "../../json/digest.ts";
import { Json } from "../../json/node.ts";
import type { PriceOverrides } from "../../prices/index.ts";
import { guessProtocol } from "../../protocols/guess.ts";
import { type Conversation, originalOf } from "../../protocols/shape.ts";
import { Refusal } from "../../refusal.ts";
import { NO_USAGE } from "../../tokens/usage.ts";
import { planBreakpoints } from "../caching/breakpoints.ts";
import { promptSizeOf } from "../caching/snapshot.ts";
import type { StepEntry } from "../entries.ts";
import type { Draft } from "../history/draft.ts";
import { findMedia } from "../history/media.ts";
import { findOriginal, mediaReplacedBy, transcriptOfSpan } from "../history/originals.ts";
import { type PlanInputs, planInputs } from "../inputs.ts";
import type { Plan } from "../plan.ts";
import type { Policy } from "../policy.ts";
import { rewrite } from "../rewrite.ts";
import { OfflinePlanner } from "./planner.ts";

interface FoundOriginal {
  ref: string;
  text: string;
  view: string;
}

export interface StatelessOptions {
  /** Its `mode` is the mode. Nothing is stabilised, since that takes a memory of the first request. */
  policy: Policy;
  /** Whether the caller can resolve refs. If not, views are lossless and folds are opt-in. */
  retrieves: boolean;
  /** For prices and the window, where the body names no model. */
  model?: string | undefined;
  prices?: PriceOverrides | undefined;
  pausedCompressors?: CompressorName[];
  /** False for a provider that has no prompt cache. */
  cache?: boolean | undefined;
  /** The body is only part of a request, which may hold all the cache markers that it is allowed. */
  partial?: boolean;
  /** Saves planning the same turns again. It changes no result. */
  memo?: Memo | undefined;
}

export interface Memo {
  get(key: string): StepEntry | undefined;
  set(key: string, entry: StepEntry): unknown;
}

export interface CompressedRequest {
  /** The caller's own bytes, with the changes spliced in. */
  body: Uint8Array;
  protocol: string;
  tokensBefore: number;
  tokensAfter: number;
  /** Everything that the body now has a stand-in for. */
  originals(): FoundOriginal[];
  /** Also knows the refs of earlier notes that a later one has replaced. */
  find(ref: string): string | undefined;
}

/** Every request up to this one may fold. Later the gaps double with the history, to keep the work linear. */
const DENSE_REQUESTS = 128;

function mayFoldAt(request: number): boolean {
  return request % 2 ** Math.max(0, Math.ceil(Math.log2(request / DENSE_REQUESTS))) === 0;
}

/** A digest of everything beside the history that an entry depends on. */
function scopeOf(conversation: Conversation, inputs: PlanInputs): string {
  const { model, system, tools, cacheSettings, markers, compaction, historyUpstream } = conversation;
  const nodes = [...system, ...tools.map(({ node }) => node), ...cacheSettings];
  const digest = new Digest().text(
    JSON.stringify([model, markers[0]?.lifetime, compaction, historyUpstream, inputs]),
  );
  return nodes.reduce((all, node) => all.json(node), digest).finish();
}

function planEachRequest(conversation: Conversation, inputs: PlanInputs, memo: Memo | undefined): Plan {
  const planner = new OfflinePlanner(conversation);
  const { history, stops, steps } = planner;
  const scope = memo && scopeOf(conversation, inputs);
  // Only a step that ends a request can hold a fold, and the same step need not end one in every history.
  const ends = new Set(stops.map((stop) => stop.steps - 1));
  const keyOf = (index: number): string => `${scope} ${history[index]?.key} ${ends.has(index)}`;
  for (const [index, { key }] of history.entries()) {
    const entry = memo?.get(keyOf(index));
    if (!entry) break;
    steps.set(key, entry);
  }

  const known = steps.size;
  const first = Math.max(
    0,
    stops.findLastIndex((stop) => stop.steps <= known),
  );
  // The planner never folds a client's own compaction.
  const withoutFolds = { ...inputs, compacting: true };
  let planned: Plan | undefined;
  for (const [request, stop] of stops.entries()) {
    const isNeeded = mayFoldAt(request) || mayFoldAt(request + 1);
    if (request < first || !(isNeeded || request === stops.length - 1)) continue;
    planned = planner.plan(stop, mayFoldAt(request) ? inputs : withoutFolds);
    if (isNeeded) planner.answer(stop, planned, { ...NO_USAGE, cacheWrite: promptSizeOf(planned).after });
  }
  for (const [index, { key }] of history.entries()) {
    if (index >= known) memo?.set(keyOf(index), steps.get(key) as StepEntry);
  }
  return planned as Plan;
}

function originalsIn(draft: Draft): FoundOriginal[] {
  const texts = [...draft.texts.values()].flatMap(({ node, view }) =>
    view ? { ref: view.ref, text: originalOf(node), view: view.text } : [],
  );
  const spans = [...new Set(draft.turns.flatMap(({ removedBy }) => removedBy ?? []))].flatMap((span) => [
    { ref: span.ref, text: transcriptOfSpan(draft, span), view: span.note.text },
    ...mediaReplacedBy(draft, span, span.from).map(({ ref, view, read }) => ({ ref, view, text: read() })),
  ]);
  return [...new Map([...texts, ...spans].map((original) => [original.ref, original])).values()];
}

/** Applies views and folds to a request body of any protocol. Throws a refusal if it is of none. */
export function compressRequest(
  body: Json | Uint8Array | string,
  options: StatelessOptions,
): CompressedRequest {
  const root = body instanceof Json ? body : Json.parse(body);
  const protocol = guessProtocol(root);
  const read = protocol.read(root, "");
  if (!read) {
    const message = 'This is not a model request: it has no list of "messages", "input" or "contents".';
    throw new Refusal(400, "unknown_protocol", message);
  }
  const conversation: Conversation = {
    ...read,
    model: options.model ?? read.model,
    // No reply comes back through here, so nobody would answer a tool of our own.
    allowsRetrieval: false,
    // A client's markers move with every request, so no decision may depend on where they are.
    markers: [{ node: root, place: "end", lifetime: read.markers.at(-1)?.lifetime ?? "5m" }],
  };
  const inputs = planInputs(
    { protocol, conversation },
    {
      policy: { ...options.policy, stabilise: false, longCache: false },
      pausedCompressors: options.pausedCompressors ?? [],
      prices: options.prices,
      hasCache: options.cache,
      keepsOriginals: options.retrieves,
      callerRetrieves: options.retrieves,
    },
  );
  const planned = planEachRequest(conversation, inputs, options.memo);
  const markers = options.partial ? [] : read.markers;
  planned.breakpoints = planBreakpoints(
    { ...planned, conversation: { ...conversation, markers } },
    planned.preamble,
  );
  const patch = rewrite(protocol, planned);
  const { before, after } = promptSizeOf(planned);
  return {
    body: patch.render(),
    protocol: protocol.name,
    tokensBefore: before,
    tokensAfter: patch.isEmpty ? before : after,
    originals: () => (patch.isEmpty ? [] : originalsIn(planned.draft)),
    find: (ref) => findOriginal(planned.draft, ref) ?? findMedia(planned.draft, ref),
  };
}

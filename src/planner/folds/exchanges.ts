import { partsOf } from "../../protocols/shape.ts";
import { toolsLoadedBy } from "../deferral/index.ts";
import { type DraftText, type DraftTurn, sum, viewTokensOf } from "../history/draft.ts";
import type { PlannerState } from "../state.ts";
import { type CallFacts, callFactsUnder, textFactsOf } from "./facts.ts";
import { RecencyTracker, type Staleness } from "./recency.ts";

/** A reply that made calls, with the turn that answered them. */
export interface Exchange extends Staleness {
  model: DraftTurn;
  client: DraftTurn;
  facts: CallFacts[];
  /** Both turns can go. Otherwise only the results' texts can be replaced. */
  removable: boolean;
  /** The tokens that a fold could take out, before its own note. */
  tokens: number;
  /** The number of calls in the run of reads and searches that it can collapse with, or 0. */
  run: number;
  /** The share of the usual length that its digest gets. */
  detail: number;
}

/** Below this, a digest is no shorter than the text. */
const MIN_DIGESTED_TOKENS = 120;
/** The same has been asked again, and the later answer is the one that holds. */
const SUPERSEDED_DETAIL = 0.4;
/** So many reads in a row are a survey, and no longer the files that one edit needs. */
const SURVEY_CALLS = 20;
const SURVEY_DETAIL = 0.4;
const SURVEY_KEPT_CALLS = 6;
const SURVEY_KEPT_REQUESTS = 4;

export function isWorthDigesting(text: DraftText): boolean {
  const isDigest = text.view !== undefined && text.view.compressor === undefined;
  return !isDigest && viewTokensOf(text) >= MIN_DIGESTED_TOKENS;
}

export function isPersonsTurn({ draft }: PlannerState, index: number): boolean {
  const turn = draft.turns[index];
  return turn?.source.side === "client" && index > 0 && draft.turn(index - 1).calls.length === 0;
}

/** Whether no fold may touch the exchange, not even a compaction. */
export function mustStay(model: DraftTurn, client: DraftTurn, facts: CallFacts[]): boolean {
  const isNeeded = ({ source, hidden }: DraftTurn): boolean =>
    source.midCall ||
    toolsLoadedBy(hidden).length > 0 ||
    source.parts.some((part) => "loadsTools" in part && part.loadsTools);
  return facts.some((each) => each.protected) || isNeeded(model) || isNeeded(client);
}

function isRemovable(before: DraftTurn | undefined, model: DraftTurn, client: DraftTurn): boolean {
  const onlyResults = client.source.messages.every(
    ({ role, parts }) =>
      role === "system" || parts.every((part) => part.kind === "result" && part.others.length === 0),
  );
  const hasHost = before?.source.messages.some(({ role }) => role === "user") === true;
  return hasHost && onlyResults && partsOf(model.source, "opaque").length === 0;
}

/** The reads of a survey that is still going on fall due as soon as a few newer ones have followed. */
function markSurvey(run: Exchange[]): void {
  let newerCalls = 0;
  for (const [age, exchange] of run.toReversed().entries()) {
    const isBehind = newerCalls >= SURVEY_KEPT_CALLS && age >= SURVEY_KEPT_REQUESTS && !exchange.inUse;
    if (isBehind && exchange.run >= SURVEY_CALLS) {
      exchange.overdue = Math.max(exchange.overdue, age - SURVEY_KEPT_REQUESTS);
      exchange.detail = SURVEY_DETAIL;
    }
    newerCalls += exchange.facts.length;
  }
}

function markRuns(exchanges: Exchange[], minRun: number, lastTurn: number): void {
  let run: Exchange[] = [];
  const close = (): void => {
    const calls = sum(run, ({ facts }) => facts.length);
    // The run's most recent exchange stays.
    for (const each of run.slice(0, -1)) if (each.removable && calls >= minRun) each.run = calls;
    if (run.at(-1)?.client.index === lastTurn) markSurvey(run);
    run = [];
  };
  for (const exchange of exchanges) {
    if (run.at(-1)?.model.index !== exchange.model.index - 2) close();
    if (exchange.facts.every(({ collapsible }) => collapsible)) run.push(exchange);
  }
  close();
}

/** Instructions, a person's answers and the current plan do not lose their worth with age. */
function instructs(client: DraftTurn, facts: CallFacts[], superseded: boolean): boolean {
  const guides = facts.some(({ kind }) => kind === "brief" || (kind === "plan" && !superseded));
  return guides || client.texts.some((text) => textFactsOf(text).fromPerson);
}

/**
 * The exchanges that a fold may touch, oldest first, each judged by what has happened since. With
 * `atNextTurn`, they are judged as they will be once the model has replied and a person has spoken again.
 */
export function exchangesOf(state: PlannerState, atNextTurn = false): Exchange[] {
  const { draft, policy } = state;
  const factsOf = callFactsUnder(state);
  const exchanges: Exchange[] = [];
  const since = new RecencyTracker();
  if (atNextTurn) since.pass([], true);
  for (let index = draft.clientTurnBefore(draft.turns.length) - 1; index >= 0; index -= 2) {
    const [model, client] = [draft.turn(index), draft.turn(index + 1)];
    const facts = model.removedBy ? [] : model.calls.map(factsOf);
    const superseded = since.supersedes(facts);
    if (facts.length > 0 && !mustStay(model, client, facts) && !instructs(client, facts, superseded)) {
      const removable = isRemovable(draft.turns[index - 1], model, client);
      const tokens = removable
        ? draft.sentTokens(index, index + 2) - client.systemTokens
        : sum(client.texts.filter(isWorthDigesting), viewTokensOf);
      const failed = client.texts.some((text) => textFactsOf(text).failed);
      const staleness = since.judge(facts, { tokens, failed, retrieved: model.hidden !== undefined });
      const detail = superseded ? SUPERSEDED_DETAIL : 1;
      exchanges.push({ model, client, facts, removable, tokens, run: 0, detail, ...staleness });
    }
    since.pass(facts, isPersonsTurn(state, index + 1));
  }
  exchanges.reverse();
  if (policy.collapse !== "off") markRuns(exchanges, policy.collapseMinRun, draft.turns.length - 1);
  return exchanges;
}

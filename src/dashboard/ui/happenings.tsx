// What happened in one step of a conversation, a line for each thing.
import type { Child, FC } from "hono/jsx";
import type { Notice } from "../../metering/entry.ts";
import { MISS_ADVICE, NOTICE_TITLES } from "../../metering/reports/advice.ts";
import type { LedgerRequest } from "../../metering/reports/requests.ts";
import { withLabels } from "../fields.ts";
import { compact, count, dollars, duration, fineDollars, plural } from "../format.ts";
import { contentLink } from "../scope.ts";
import { pauseBefore, type Step } from "../steps.ts";
import { path, type Visit } from "../visit.ts";
import { Happening } from "./basics.tsx";
import { Link } from "./figures.tsx";

const PURPOSES: Record<string, string> = { retrieval: "hidden round", summary: "summary" };

export const Happenings: FC<{ visit: Visit; step: Step; before: Step | undefined }> = (props) => {
  const { visit, step, before } = props;
  const lines = (
    step.purpose === "renewal"
      ? renewalLines(step)
      : [...arrivalLines(step, before), ...outcomeLines(step), ...contentLines(visit, step)]
  ).filter(Boolean);
  return lines.length > 0 ? <ul class="happenings">{lines}</ul> : null;
};

function renewalLines({ renewals }: Step): Child[] {
  const read = renewals.filter((renewal) => !troubleOf(renewal));
  const last = read.at(-1);
  return [
    last && (
      <Happening tone="info" label="renewal">
        {plural(read.length, "renewal")} kept the cache warm, the latest {duration(last.pauseMs ?? 0)} into
        the pause
      </Happening>
    ),
    ...renewals.map(troubleOf).map(
      (trouble) =>
        trouble && (
          <Happening tone="warn" label="renewal">
            A renewal {trouble}
          </Happening>
        ),
    ),
  ];
}

function troubleOf({ outcome, status, usage }: LedgerRequest): string | undefined {
  if (outcome === "failed") return `failed with status ${status}`;
  const written = usage.cacheWrite + usage.cacheWrite1h;
  return written > usage.cacheRead ? "found the cache gone, and paid to write it again" : undefined;
}

/** How the request found the cache. */
function arrivalLines(step: Step, before: Step | undefined): Child[] {
  const { model, miss, renewalEarnedUsd } = step;
  const pauseMs = pauseBefore(step);
  return [
    pauseMs !== undefined && (
      <Happening tone="info" label="pause">
        Resumed after {duration(pauseMs)}
        {renewalEarnedUsd !== null && `. Renewals avoided a rewrite of ${dollars(renewalEarnedUsd)}`}
      </Happening>
    ),
    before && before.model !== model && (
      <Happening tone="info" label="model">
        Changed from {before.model} to {model}
      </Happening>
    ),
    miss && miss.cause !== "first_request" && (
      <Happening tone={miss.cause === "gateway" ? "bad" : "warn"} label="miss">
        {MISS_ADVICE[miss.cause].title} ({placeOf(step)}):{" "}
        {miss.lostUsd === null ? `${compact(miss.tokens)} tokens` : dollars(miss.lostUsd)}
      </Happening>
    ),
  ];
}

/** Where a request missed the cache, or what it changed to. */
export function placeOf({ miss, model }: LedgerRequest): string | undefined {
  return miss?.place === "model" ? model : miss?.place;
}

function outcomeLines({ outcome, status, notices, attempts, upstream }: Step): Child[] {
  return [
    outcome === "failed" && (
      <Happening tone="bad" label="failed">
        Status {status}
      </Happening>
    ),
    outcome === "cancelled" && (
      <Happening tone="warn" label="cancelled">
        The client left before the end
      </Happening>
    ),
    ...notices.map((notice) => (
      <Happening tone="warn" label="notice">
        {withLabels(NOTICE_TITLES[notice as Notice])}
        {notice === "failover" && ` (${upstream})`}
      </Happening>
    )),
    attempts.length > 0 && (
      <Happening tone="plain" label="attempts">
        {attempts.map(describeAttempt).join(" → ")}
      </Happening>
    ),
  ];
}

function describeAttempt({ purpose, upstream, status, costUsd }: Step["attempts"][number]): string {
  const failure = status === null ? "no response" : status >= 400 && `status ${status}`;
  const facts = [PURPOSES[purpose], failure, costUsd && fineDollars(costUsd)].filter(Boolean);
  return facts.length > 0 ? `${upstream} (${facts.join(", ")})` : upstream;
}

function contentLines(visit: Visit, { id, fold, retrievals, deferral, views }: Step): Child[] {
  return [
    fold && (
      <Happening tone="info" label="fold">
        <Link href={contentLink(visit, path`/folds/${id}`)}>
          {plural(fold.calls, "call")} and {compact(fold.tokensRemoved)} tokens set aside
        </Link>
      </Happening>
    ),
    retrievals > 0 && (
      <Happening tone="info" label="retrieval">
        The model asked for {plural(retrievals, "original")}
      </Happening>
    ),
    deferral && deferral.searches > 0 && (
      <Happening tone="info" label="tools">
        The model made {plural(deferral.searches, "search", "searches")} for deferred tools
      </Happening>
    ),
    ...views.map(({ ref, viewId, tool, compressor, lossy, tokensBefore, tokensAfter }) => (
      <Happening tone="good" label={compressor}>
        <Link href={contentLink(visit, path`/results/${ref}`, { request: id, view: viewId })}>
          {tool} result
        </Link>{" "}
        <span class="muted">
          {count(tokensBefore)} → {count(tokensAfter)} tokens{!lossy && ", lossless"}
        </span>
      </Happening>
    )),
  ];
}

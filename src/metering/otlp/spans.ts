// A ledger entry as spans in OpenTelemetry's GenAI conventions. An entry holds no content, so no span can.
import { randomBytes } from "node:crypto";
import { promptTokensOf } from "../../tokens/usage.ts";
import type { PricedAttempt } from "../attempts.ts";
import type { LedgerEntry } from "../entry.ts";
import { netOf, realSavingsOf, shadowSavingOf } from "../sums.ts";

type Attributes = Record<string, string | number | boolean | undefined>;

/** Plain data, so that a span can wait in a batch without holding on to its request. */
export interface Span {
  name: string;
  kind: "server" | "client" | "internal";
  traceId: string;
  spanId: string;
  /** `isRemote` is true of the caller's own span. */
  parent?: { spanId: string; isRemote: boolean };
  startedAt: number;
  endedAt: number;
  failed: boolean;
  attributes: Attributes;
}

/** The conventions name a provider by the format that it is spoken to in. */
const PROVIDERS: Record<string, string> = {
  chat: "openai",
  responses: "openai",
  gemini: "gcp.gemini",
  converse: "aws.bedrock",
  invoke: "aws.bedrock",
};

/** W3C Trace Context. An id of all zeros is invalid, and a later version may add fields. */
const TRACEPARENT = /^(?!ff)[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-[0-9a-f]{2}(?:-|$)/;

export const newTraceId = (): string => randomBytes(16).toString("hex");
export const newSpanId = (): string => randomBytes(8).toString("hex");

function operationOf({ protocol, model }: LedgerEntry): string {
  if (/embed/i.test(model)) return "embeddings";
  return protocol === "gemini" ? "generate_content" : "chat";
}

/** On every span, so that either kind can be grouped by person or tag. */
function labelsOf(entry: LedgerEntry): Attributes {
  return {
    "gen_ai.operation.name": operationOf(entry),
    "gen_ai.provider.name": PROVIDERS[entry.protocol] ?? entry.protocol,
    "gen_ai.conversation.id": entry.conversationId,
    "session.id": entry.session?.id,
    "user.id": entry.ownerId,
    "user.name": entry.ownerName,
    "trimtab.request.id": entry.id,
    "trimtab.key.id": entry.keyId,
    "trimtab.client": entry.client,
    "trimtab.mode": entry.mode,
    ...Object.fromEntries(
      Object.entries(entry.tags ?? {}).map(([name, value]) => [`trimtab.tag.${name}`, value]),
    ),
  };
}

/** Tokens are only on the attempts, because a backend adds up `gen_ai.usage` over a whole trace. */
function figuresOf(entry: LedgerEntry): Attributes {
  const saved = realSavingsOf(entry);
  return {
    "gen_ai.request.model": entry.model,
    "http.response.status_code": entry.status,
    "trimtab.outcome": entry.outcome,
    "trimtab.cost_usd": entry.costUsd,
    "trimtab.saved_usd": saved && netOf(saved),
    "trimtab.would_save_usd": shadowSavingOf(entry),
    "trimtab.subscription_value_usd": entry.subscriptionValueUsd,
    "trimtab.tokens_before": entry.tokensBefore,
    "trimtab.tokens_after": entry.tokensAfter,
    "trimtab.cache_miss.cause": entry.miss?.cause,
    "trimtab.holdout.group": entry.group,
  };
}

function figuresOfAttempt({
  purpose,
  upstream,
  model,
  status,
  usage,
  estimated,
  costUsd,
}: PricedAttempt): Attributes {
  return {
    "gen_ai.request.model": model,
    "gen_ai.usage.input_tokens": usage && promptTokensOf(usage),
    "gen_ai.usage.cache_read.input_tokens": usage?.cacheRead,
    "gen_ai.usage.cache_creation.input_tokens": usage && usage.cacheWrite + usage.cacheWrite1h,
    "gen_ai.usage.output_tokens": usage?.output,
    "http.response.status_code": status,
    "trimtab.attempt.purpose": purpose,
    "trimtab.attempt.upstream": upstream,
    "trimtab.attempt.cost_usd": costUsd,
    "trimtab.attempt.estimated": estimated,
  };
}

function errorTypeOf(status: number | undefined): string {
  if (status === undefined) return "no_response";
  return status >= 400 ? String(status) : "broken_stream";
}

/** The request's own span first, and under it one for each call to a provider. */
export function spansOf(entry: LedgerEntry, traceparent: string | null): Span[] {
  const { attempts = [] } = entry;
  const [, traceId = newTraceId(), callersSpan] = TRACEPARENT.exec(traceparent ?? "") ?? [];
  const labels = labelsOf(entry);
  const isRenewal = entry.purpose === "renewal";
  const failed = entry.outcome === "failed";
  const request: Span = {
    name: `trimtab ${isRenewal ? "renewal" : "request"}`,
    kind: isRenewal ? "internal" : "server",
    traceId,
    spanId: newSpanId(),
    parent: callersSpan ? { spanId: callersSpan, isRemote: true } : undefined,
    startedAt: entry.at,
    endedAt: Math.max(entry.at, ...attempts.map(({ endedAt }) => endedAt)),
    failed,
    attributes: {
      ...labels,
      ...figuresOf(entry),
      "error.type": failed ? errorTypeOf(entry.status) : undefined,
    },
  };
  const children = attempts.map((attempt): Span => {
    const { model, status, startedAt, endedAt } = attempt;
    const wasRefused = status === undefined ? entry.outcome !== "cancelled" : status >= 400;
    const hasFailed = wasRefused || (failed && attempt === attempts.at(-1));
    return {
      name: `${operationOf(entry)} ${model}`,
      kind: "client",
      traceId,
      spanId: newSpanId(),
      parent: { spanId: request.spanId, isRemote: false },
      startedAt,
      endedAt,
      failed: hasFailed,
      attributes: {
        ...labels,
        ...figuresOfAttempt(attempt),
        "error.type": hasFailed ? errorTypeOf(status) : undefined,
      },
    };
  });
  return [request, ...children];
}

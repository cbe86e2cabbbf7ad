// Compression and retrieval outside the proxy, where only storage stands behind a ref.

import { type ExcerptQuery, excerpt, isRetrieved } from "../compress/excerpt/index.ts";
import { compress } from "../compress/index.ts";
import { REF_PATTERN } from "../compress/marker.ts";
import type { CallContext, Level } from "../compress/types.ts";
import type { Env } from "../env.ts";
import { Json } from "../json/node.ts";
import { causeOf, log } from "../log.ts";
import { meterTool } from "../metering/tools.ts";
import { MEDIA_TOKENS } from "../planner/history/count.ts";
import { isStoredMedia } from "../planner/history/media.ts";
import { type InlineData, inlineDataOf } from "../protocols/media.ts";
import { Refusal } from "../refusal.ts";
import type { Principal } from "../tenancy/principal.ts";
import { countTokens } from "../tokens/index.ts";
import { loadOriginal } from "./load.ts";
import type { Shortened } from "./schema.ts";
import { type Original, type OriginalToSave, saveOriginals } from "./store.ts";

/** The most that one call takes. Several copies of it are alive at once, in 128 MB that is shared. */
export const MAX_SHORTEN_BYTES = 8 * 1024 * 1024;

/** How far this caller's text may be rewritten now, or why it may not be. */
export function levelFor(principal: Principal, asked?: Level): { level?: Level; notice?: string } {
  const { policy, paused } = principal;
  if (asked && asked !== policy.mode && !policy.allowModeHeader)
    throw new Refusal(
      403,
      "mode_not_allowed",
      "The policy does not let callers choose a mode. Leave it out.",
    );
  const mode = asked ?? policy.mode;
  if (paused) return { notice: "Compression is paused." };
  return mode === "off" || mode === "shadow" ? { notice: `The mode is ${mode}.` } : { level: mode };
}

/** Stores originals so that their refs work at once. Returns the reason if they were not stored. */
export async function keep(
  env: Env,
  principal: Principal,
  items: OriginalToSave[],
): Promise<string | undefined> {
  if (!principal.settings.storeOriginals) return "This tenant stores no originals.";
  try {
    await saveOriginals(env, principal, items, { readableAtOnce: true });
    return undefined;
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    log("warn", "originals_unsaved", { tenantId: principal.tenantId, cause: causeOf(error) });
    return "The original could not be stored.";
  }
}

export interface ShortenRequest {
  text: string;
  mode?: Level;
  /** The shell command that printed the text. */
  command?: string;
  /** What the reader is looking for. Rows that it names are kept. */
  focus?: string;
}

/** Compresses one text. A view leaves something out only once its original is safely stored. */
export async function shorten(env: Env, principal: Principal, request: ShortenRequest): Promise<Shortened> {
  const { text, command, focus } = request;
  const { policy } = principal;
  const context: Omit<CallContext, "level"> = {
    call: command === undefined ? undefined : { name: "shell", input: { command } },
    userText: focus,
    disabled: [...policy.disabledCompressors, ...principal.pausedCompressors],
    protect: { tools: policy.protectedTools, paths: policy.protectedPaths },
  };
  let { level, notice } = levelFor(principal, request.mode);
  let view = level && !isRetrieved(text) ? compress(text, { ...context, level }) : undefined;
  const obstacle = view && (await keep(env, principal, [{ ref: view.ref, text, view: view.text }]));
  if (obstacle && view?.loss === "recoverable") {
    view = compress(text, { ...context, level: "lossless" });
    notice = `${obstacle} So nothing was left out.`;
  }

  const tokensBefore = view?.tokensBefore ?? countTokens(text);
  const tokensAfter = view?.tokensAfter ?? tokensBefore;
  await meterTool(env, principal, "compress", { in: tokensBefore, out: tokensAfter });
  return {
    text: view?.text ?? text,
    ref: view && !obstacle ? view.ref : null,
    loss: view?.loss ?? "none",
    compressor: view?.compressor ?? null,
    tokensBefore,
    tokensAfter,
    notice,
  };
}

async function find(env: Env, principal: Principal, ref: string): Promise<Original | undefined> {
  return REF_PATTERN.test(ref) ? loadOriginal(env, principal, ref) : undefined;
}

async function quote(
  env: Env,
  principal: Principal,
  { text }: Original,
  query?: ExcerptQuery,
): Promise<string> {
  const answer = query ? excerpt(text, query) : text;
  await meterTool(env, principal, "retrieve", { in: 0, out: countTokens(answer) });
  return answer;
}

/** A stored original, whole or as an excerpt, metered because it is on its way to a context. */
export async function retrieve(
  env: Env,
  principal: Principal,
  ref: string,
  query?: ExcerptQuery,
): Promise<string | undefined> {
  const original = await find(env, principal, ref);
  return original && quote(env, principal, original, query);
}

/** As `retrieve`, for a caller that can show a model an image or a file. */
export async function retrieveWithMedia(
  env: Env,
  principal: Principal,
  ref: string,
  query: ExcerptQuery,
): Promise<string | InlineData | undefined> {
  const original = await find(env, principal, ref);
  const media = original && isStoredMedia(ref, original.text) && inlineDataOf(Json.parse(original.text));
  if (!media) return original && quote(env, principal, original, query);
  await meterTool(env, principal, "retrieve", { in: 0, out: MEDIA_TOKENS });
  return media;
}

import { Patch } from "../json/patch.ts";
import type { Protocol } from "../protocols/protocol.ts";
import { originalOf, type Part, partsOf } from "../protocols/shape.ts";
import { rewriteDeferred, withDefinitions } from "./deferral/index.ts";
import { encodedView } from "./encoded-views.ts";
import type { FoldedSpan } from "./entries.ts";
import type { Draft, DraftText, DraftTurn } from "./history/draft.ts";
import { rewrites } from "./pins.ts";
import type { Plan } from "./plan.ts";
import { removeParts, restoreHidden } from "./tools/hidden.ts";
import { hasRoomForTool } from "./tools/retrieve.ts";

/** Whether the forwarded request offers the gateway's own tool. */
export function offersTool({ pins, draft, conversation }: Plan): boolean {
  return rewrites(pins.mode) && draft.tool !== undefined && hasRoomForTool(conversation);
}

/** Turns a plan into changes to the client's bytes. */
export function rewrite(protocol: Protocol, plan: Plan): Patch {
  const { conversation, draft, pins } = plan;
  const patch = new Patch(conversation.root);
  if (!rewrites(pins.mode)) return patch;
  rewritePreamble(protocol, patch, plan);
  const notes = notesOf(plan);
  for (const turn of draft.turns) {
    if (turn.removedBy) {
      for (const { role, node } of turn.source.messages) if (role !== "system") patch.remove(node);
    } else if (turn.source.side === "model") rewriteReply(protocol, patch, plan, turn);
    else rewriteClientTurn(protocol, patch, plan, turn, notes.get(turn.index) ?? []);
  }
  const { tool } = draft;
  const last = tool?.inHistory && draft.turns[tool.from ?? 0]?.source.messages.at(-1);
  const declaration = tool && last && offersTool(plan) && protocol.writer.lateTool?.(tool.definition);
  if (last && declaration) patch.insertAfter(last.node, declaration);
  return patch;
}

function rewritePreamble(protocol: Protocol, patch: Patch, plan: Plan): void {
  const { writer, caching } = protocol;
  const { conversation, preamble, breakpoints, draft } = plan;
  const { system, tools, received, sent } = preamble;
  if (system && sent.system !== received.system) {
    for (const [i, node] of conversation.system.entries()) patch.replace(node, JSON.stringify(system[i]));
  }
  if (tools && sent.tools !== received.tools) {
    for (const [i, { node }] of conversation.tools.entries()) patch.replace(node, tools[i] as string);
  }
  if (draft.tool && !draft.tool.inHistory && conversation.toolList && offersTool(plan)) {
    patch.append(conversation.toolList, writer.tool(draft.tool.definition));
  }
  const loaded = rewriteDeferred(protocol, patch, plan);
  if (caching.kind !== "markers") return;
  if (breakpoints.preamble)
    caching.markPreamble(patch, { ...conversation, tools: loaded }, breakpoints.preamble);
  if (breakpoints.lengthened)
    for (const marker of conversation.markers) caching.setLifetime(patch, marker, "1h");
}

/** The turn at whose end a span's note stands. When that turn is folded too, the note goes with that fold's. */
function carrierOf(draft: Draft, { from, noteAt }: FoldedSpan): number {
  if (noteAt === undefined) return draft.clientTurnBefore(from);
  const { removedBy } = draft.turn(noteAt);
  return removedBy ? carrierOf(draft, removedBy) : noteAt;
}

/** What the gateway says at the end of each client turn. */
function notesOf({ draft, pins }: Plan): Map<number, string[]> {
  const notes = new Map<number, string[]>();
  for (const { index, source, note, removedBy } of draft.turns) {
    if (removedBy || source.side === "model") continue;
    const texts = notes.size === 0 && pins.instruction ? [pins.instruction.text] : [];
    if (note) texts.push(note.text);
    notes.set(index, texts);
  }
  for (const { index, removedBy } of draft.turns) {
    if (removedBy?.from === index) notes.get(carrierOf(draft, removedBy))?.push(removedBy.note.text);
  }
  return notes;
}

function rewriteReply(
  protocol: Protocol,
  patch: Patch,
  { draft, deferred }: Plan,
  { index, source, hidden, lostThinking }: DraftTurn,
): void {
  const keepsThinking = index >= draft.thinkingFrom && !lostThinking;
  if (keepsThinking && !hidden) return;
  const unwanted = new Set<Part>(keepsThinking ? [] : partsOf(source, "thinking"));
  const next = draft.turns[index + 1]?.source;
  const echoes = hidden
    ? restoreHidden(protocol, patch, [source, next], withDefinitions(hidden, deferred), keepsThinking)
    : [];
  removeParts(patch, source.messages, new Set([...unwanted, ...echoes]));
}

function rewriteClientTurn(
  { writer }: Protocol,
  patch: Patch,
  plan: Plan,
  turn: DraftTurn,
  notes: string[],
): void {
  const message = turn.source.messages.findLast(({ role }) => role === "user");
  const last = message?.parts.at(-1);
  // Text straight after results teaches Claude to end its turn early, so a note goes inside the last.
  const carrier = notes.length > 0 && last?.kind === "result" ? last.texts.at(-1) : undefined;
  for (const text of turn.texts)
    rewriteText(patch, text, text.node === carrier ? `\n\n${notes.join("\n")}` : "");
  const texts = carrier ? [] : notes;
  const endsEmpty = !last || (last.kind === "text" && last.text.size === 2);
  const marker = endsEmpty && texts.length === 0 ? undefined : plan.breakpoints.turns.get(turn.index);
  if (message && (texts.length > 0 || marker)) writer.extend(patch, message, texts, marker);
  // A turn of system messages alone has nothing of the user's to extend.
  const end = turn.source.messages.at(-1);
  if (!message && end && texts.length > 0) patch.insertAfter(end.node, writer.userMessage(texts.join("\n")));
}

function rewriteText(patch: Patch, { node, view, result }: DraftText, suffix: string): void {
  if (!view && !suffix) return;
  if (node.type !== "string") {
    const text = (view?.text ?? originalOf(node)) + suffix;
    patch.replace(node, JSON.stringify({ [result.viewField ?? "text"]: text }));
  } else if (view) patch.replace(node, suffix ? JSON.stringify(view.text + suffix) : encodedView(view, node));
  // The string is extended without being decoded.
  else patch.replace(node, node.bytes.subarray(0, -1), JSON.stringify(suffix).slice(1));
}

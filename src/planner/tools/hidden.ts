// Puts retrievals and searches that the client never saw back where the provider saw them.
import { Json } from "../../json/node.ts";
import { Patch, type Piece } from "../../json/patch.ts";
import type { Answer, Protocol } from "../../protocols/protocol.ts";
import { type Message, type Part, partsOf, type Turn, textOf } from "../../protocols/shape.ts";
import type { HiddenExchange } from "../entries.ts";

/** Removes parts, and with them any message that they would leave empty. */
export function removeParts(patch: Patch, messages: Message[], unwanted: ReadonlySet<Part>): void {
  if (unwanted.size === 0) return;
  for (const { node, parts } of messages) {
    const going = parts.filter((part) => unwanted.has(part));
    if (going.length > 0 && going.length === parts.length) patch.remove(node);
    else for (const part of going) patch.remove(part.node);
  }
}

/** Reads a reply's messages, given as JSON source, as one turn. */
export function readReply(
  protocol: Protocol,
  sources: string[],
): Pick<Turn, "messages" | "parts"> & { root: Json } {
  const root = Json.parse(`[${sources.join(",")}]`);
  const messages = protocol.readMessages(root.items());
  return { root, messages, parts: messages.flatMap(({ parts }) => parts) };
}

/** Where `text` has spelled out `prefix`, or as much of it as it holds. Clients change the spacing. */
function overlap(text: string, prefix: string): { inText: number; inPrefix: number } | undefined {
  const skip = (within: string, from: number): number => {
    let at = from;
    while (/\s/.test(within[at] ?? "")) at++;
    return at;
  };
  let [inText, inPrefix] = [skip(text, 0), skip(prefix, 0)];
  while (inText < text.length && inPrefix < prefix.length) {
    if (text[inText] !== prefix[inPrefix]) return undefined;
    [inText, inPrefix] = [skip(text, inText + 1), skip(prefix, inPrefix + 1)];
  }
  return { inText, inPrefix };
}

/** Finds what the client's turn holds of the earlier rounds, which are forwarded from the journal instead. */
function echoesIn(patch: Patch, turn: Turn, earlier: Part[]): Part[] {
  const signatures = new Set(
    partsOf({ parts: earlier }, "thinking").map(({ signature }) => signature?.string()),
  );
  const echoes: Part[] = [
    ...partsOf(turn, "thinking").filter(({ signature }) => signatures.has(signature?.string())),
    ...partsOf(turn, "opaque").slice(0, partsOf({ parts: earlier }, "opaque").length),
  ];
  let said = textOf({ parts: earlier }, "");
  for (const part of partsOf(turn, "text")) {
    const text = part.text.string() ?? "";
    const found = said.trim() ? overlap(text, said) : undefined;
    if (!found) break;
    if (found.inText === text.length) echoes.push(part);
    else patch.replace(part.text, JSON.stringify(text.slice(found.inText)));
    said = said.slice(found.inPrefix);
  }
  return echoes;
}

function resultOf({ writer, deferral }: Protocol, answer: Answer): string {
  return (answer.definitions?.length && deferral?.result?.(answer)) || writer.result(answer);
}

/** The messages that must follow these answers' results, where a result cannot hold media or load tools. */
function messagesAfter({ writer, deferral }: Protocol, answers: Answer[]): string[] {
  const blocks = answers.flatMap(({ media }) => media ?? []);
  const definitions = answers.flatMap(({ definitions }) => definitions ?? []);
  return [
    ...(writer.mediaMessage && blocks.length > 0 ? [writer.mediaMessage(blocks)] : []),
    ...(deferral?.declaration && definitions.length > 0 ? [deferral.declaration(definitions)] : []),
  ];
}

interface RoundOptions {
  keepsThought?(signature: string | undefined): boolean;
  /** Caches the tools that the last round loads, which would otherwise be billed in full twice. */
  marksLoaded?: boolean;
}

/** The messages of whole hidden rounds, each reply followed by its answers. */
export function roundMessages(
  protocol: Protocol,
  rounds: HiddenExchange["rounds"],
  { keepsThought = () => true, marksLoaded = false }: RoundOptions = {},
): Piece[] {
  const { writer, deferral } = protocol;
  const latest = rounds.at(-1)?.answers ?? [];
  const marked = marksLoaded ? latest.findLast(({ definitions }) => definitions?.length) : undefined;
  const sourceOf = (answer: Answer): string => {
    const result = resultOf(protocol, answer);
    return (answer === marked && deferral?.withMarker?.(result, "5m")) || result;
  };
  return rounds.flatMap(({ messages, answers }) => {
    const reply = readReply(protocol, messages);
    const own = new Patch(reply.root);
    const dropped = partsOf(reply, "thinking").filter(
      ({ signature, byReference }) => byReference || !keepsThought(signature?.string()),
    );
    removeParts(own, reply.messages, new Set(dropped));
    return [
      own.render().subarray(1, -1),
      ...writer.resultMessages(answers.map(sourceOf)),
      ...messagesAfter(protocol, answers),
    ];
  });
}

function restoreBeside(
  protocol: Protocol,
  patch: Patch,
  [turn, next]: [Turn, Turn | undefined],
  beside: HiddenExchange["beside"],
): void {
  const calls = partsOf(turn, "call");
  const placed: Answer[] = [];
  for (const { call, after, answer } of beside) {
    const neighbour = calls[after] ?? calls.at(-1);
    const result = partsOf(next, "result").find(({ callId }) => callId === neighbour?.id);
    // Without the client's own call and result there is no place for the pair.
    if (!neighbour || !result) continue;
    const side = after < calls.length ? "insertBefore" : "insertAfter";
    patch[side](neighbour.node, call);
    // The signed call is first again.
    if (after === 0 && neighbour.standIn) patch.remove(neighbour.standIn);
    patch[side](result.node, resultOf(protocol, answer));
    placed.push(answer);
  }
  const lastResults = next?.messages.findLast((message) => partsOf(message, "result").length > 0);
  for (const message of messagesAfter(protocol, placed))
    if (lastResults) patch.insertAfter(lastResults.node, message);
}

function restoreRounds(
  protocol: Protocol,
  patch: Patch,
  turn: Turn,
  rounds: HiddenExchange["rounds"],
  keepsThinking: boolean,
): Part[] {
  const [first] = turn.messages;
  if (!first || rounds.length === 0) return [];
  // Thinking may be left out, but never from the middle: a thought stays only if the client kept it.
  const kept = new Set(
    keepsThinking ? partsOf(turn, "thinking").map(({ signature }) => signature?.string()) : [],
  );
  patch.insertBefore(
    first.node,
    ...roundMessages(protocol, rounds, { keepsThought: (signature) => kept.has(signature) }),
  );
  return echoesIn(
    patch,
    turn,
    readReply(
      protocol,
      rounds.flatMap(({ messages }) => messages),
    ).parts,
  );
}

/** Returns the parts of the model's turn that must now go. */
export function restoreHidden(
  protocol: Protocol,
  patch: Patch,
  turns: [Turn, Turn | undefined],
  { rounds, beside }: HiddenExchange,
  keepsThinking: boolean,
): Part[] {
  // In Responses a call is itself a message, so both may go before the same one. The rounds came first.
  const echoes = restoreRounds(protocol, patch, turns[0], rounds, keepsThinking);
  restoreBeside(protocol, patch, turns, beside);
  return echoes;
}

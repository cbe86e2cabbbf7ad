// The images and files in folded turns. Each is an original of its own, apart from the turns' transcript.
import { marker, refOf } from "../../compress/marker.ts";
import { Digest } from "../../json/digest.ts";
import type { Json } from "../../json/node.ts";
import { isMedia, mediaSourceOf } from "../../protocols/media.ts";
import type { FoldedSpan } from "../entries.ts";
import type { Draft } from "./draft.ts";

/** Names an image or a file, wherever the client has moved its cache marker to. */
export const mediaRefOf = (node: Json): string => refOf(new Digest().json(node).finish());

/** Stands for an image or a file, whose base64 would be of no use to a model and can be megabytes long. */
export const mediaMarker = (ref: string): string => marker("an image or a file; retrieve it with", ref);

export function mediaInSpan(draft: Draft, { from, to }: FoldedSpan): Json[] {
  return draft.turns
    .slice(from, to + 1)
    .flatMap(({ source }) => source.parts)
    .flatMap((part) => (part.kind === "result" ? part.others : part.kind === "opaque" ? [part.node] : []))
    .filter(isMedia);
}

/** The JSON source of the folded block that a ref names. */
export function findMedia(draft: Draft, ref: string): string | undefined {
  const spans = new Set(draft.turns.flatMap(({ removedBy }) => removedBy ?? []));
  const node = [...spans]
    .flatMap((span) => mediaInSpan(draft, span))
    .find((each) => mediaRefOf(each) === ref);
  return node && mediaSourceOf(node);
}

/** Whether a stored original is a block of media. Any other is named by its own text, whatever that looks like. */
export const isStoredMedia = (ref: string, text: string): boolean =>
  text.startsWith("{") && refOf(text) !== ref;

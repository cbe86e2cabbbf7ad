// Images and files inside a request. A model can only read one as the block that it came in, never as text.
import { Json } from "../json/node.ts";
import { Patch } from "../json/patch.ts";
import { present, typeOf } from "./content.ts";

function isOfType(node: Json, ...types: string[]): boolean {
  return types.includes(typeOf(node) ?? "");
}

/** For each wire format, whether a block is an image or a file. */
export const IS_MEDIA = {
  anthropic: (node: Json): boolean =>
    isOfType(node, "image", "document") && typeOf(node.get("source") ?? node) === "base64",
  chat: (node: Json): boolean => isOfType(node, "image_url", "file"),
  responses: (node: Json): boolean => isOfType(node, "input_image", "input_file", "computer_screenshot"),
  gemini: (node: Json): boolean => (node.get("inlineData") ?? node.get("inline_data")) !== undefined,
  converse: (node: Json): boolean =>
    (node.get("image") ?? node.get("document"))?.get("source")?.get("bytes") !== undefined,
};

export const isMedia = (node: Json): boolean => Object.values(IS_MEDIA).some((test) => test(node));

/** The block's JSON source, fit to be sent again anywhere in a request. */
export function mediaSourceOf(node: Json): string {
  const block = Json.parse(node.bytes);
  const patch = new Patch(block);
  // A request may hold only four cache markers.
  const marker = block.member("cache_control");
  if (marker) patch.remove(marker);
  // That type is allowed only as the output of a computer call.
  if (typeOf(block) === "computer_screenshot") patch.set(block, "type", "input_image");
  return new TextDecoder().decode(patch.render());
}

/** The content of a result that has media after its text, or nothing for one that has none. */
export function withMedia(textBlock: object, media: string | undefined): object[] | undefined {
  return media === undefined ? undefined : [textBlock, JSON.parse(media)];
}

export interface InlineData {
  mimeType: string;
  /** In base64. */
  data: string;
}

/** The type and base64 of a block's content, in whichever format it came. Nothing for one that only links to it. */
export function inlineDataOf(block: Json): InlineData | undefined {
  const url =
    block.get("image_url")?.get("url") ??
    block.get("image_url") ??
    (block.get("file") ?? block).get("file_data");
  const bedrock = block.get("image") ?? block.get("document");
  const holder =
    block.get("source") ?? block.get("inlineData") ?? block.get("inline_data") ?? bedrock?.get("source");
  const field = (...names: string[]): string | undefined => holder && present(holder, ...names)[0]?.string();
  const [, mimeType, data] = /^data:([^;,]+);base64,(.*)$/s.exec(url?.string() ?? "") ?? [
    "",
    bedrock
      ? `${block.get("image") ? "image" : "application"}/${bedrock.get("format")?.string()}`
      : field("media_type", "mimeType", "mime_type"),
    field("data", "bytes"),
  ];
  return mimeType && data ? { mimeType, data } : undefined;
}

// A client sends its tools again with every request, so the journal need not keep a copy to put them back as
// they first were. It keeps their order, and the order of each object's fields.
import { Digest } from "../../json/digest.ts";
import { Json } from "../../json/node.ts";

/** Each place in an order is written as one character, counting from "0". */
const FIRST_CODE = 48;

const decoder = new TextDecoder();

/** Pairs each item with its place, and sorts them by a name that does not depend on that place. */
function ranked<Item>(items: Item[], nameOf: (item: Item) => string): { item: Item; place: number }[] {
  return items
    .map((item, place) => ({ item, place, name: nameOf(item) }))
    .sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name));
}

const rankedTools = (tools: Json[]): { item: Json; place: number }[] =>
  ranked(tools, (tool) => new Digest().json(tool).finish());
const rankedFields = (node: Json): { item: [Json, Json]; place: number }[] =>
  ranked(node.entries(), ([name]) => name.string() ?? "");

function placesIn(node: Json): number[] {
  if (node.type === "array") return node.items().flatMap(placesIn);
  return rankedFields(node).flatMap(({ item: [, value], place }) => [place, ...placesIn(value)]);
}

/** Where each tool, and each field inside it, stands. */
export function orderOf(tools: string[]): string {
  return rankedTools(tools.map((tool) => Json.parse(tool)))
    .flatMap(({ item, place }) => [place, ...placesIn(item)])
    .map((place) => String.fromCharCode(FIRST_CODE + place))
    .join("");
}

/** Moves a value's fields to the places that `next` gives. The spacing stays where it is. */
function reordered(node: Json, next: () => number): string {
  const between = (from: number, to: number): string => decoder.decode(node.source.subarray(from, to));
  const isArray = node.type === "array";
  const slots = isArray ? node.items().map((item) => [item, item] as const) : node.entries();
  const members = isArray ? node.items().map((item) => reordered(item, next)) : [];
  for (const { item } of rankedFields(node)) {
    const [name, value] = item;
    const place = next();
    members[place] = between(name.start, value.start) + reordered(value, next);
  }
  const filled = slots.map(
    ([head], i) => between(slots[i - 1]?.[1].end ?? node.start, head.start) + members[i],
  );
  return filled.join("") + between(slots.at(-1)?.[1].end ?? node.start, node.end);
}

/** The JSON source of the same tools in an earlier order. For any other tools the result means nothing. */
export function inOrder(tools: Json[], order: string): string[] {
  let at = 0;
  const next = (): number => order.charCodeAt(at++) - FIRST_CODE;
  const placed: string[] = [];
  for (const { item } of rankedTools(tools)) {
    const place = next();
    placed[place] = reordered(item, next);
  }
  return placed;
}

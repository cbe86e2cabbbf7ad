// Tags say who and what a request was for, such as team=search.
import { unescape as percentDecoded } from "node:querystring";
import * as z from "zod";
import { cleanRepo } from "../agents/checkout.ts";
import { Refusal } from "../refusal.ts";

export type Tags = Record<string, string>;

export const MOST_TAGS = 10;
export const MAX_TAG_CHARS = 200;
/** A name is safe inside a SQL string and a JSON path. */
export const TAG_NAME = /^[a-z][a-z0-9_.-]{0,39}$/;

function faultIn(tags: [string, string][], emptyAllowed: boolean): string | undefined {
  if (tags.length > MOST_TAGS) return `There can be at most ${MOST_TAGS} tags.`;
  for (const [index, [name, value]] of tags.entries()) {
    if (!TAG_NAME.test(name))
      return "A tag's name starts with a letter, and has up to 40 letters, digits, dots, dashes and underscores.";
    if (tags.findIndex(([other]) => other === name) < index) return `The tag ${name} is given twice.`;
    if (!value && !emptyAllowed) return `The tag ${name} has no value. Write it as ${name}=VALUE.`;
    if (value.length > MAX_TAG_CHARS) return `The tag ${name} has more than ${MAX_TAG_CHARS} characters.`;
    if (/\p{Cc}/u.test(value)) return `The tag ${name} holds a control character.`;
  }
  return undefined;
}

function tidied([givenName, givenValue]: [string, string]): [string, string] {
  const name = givenName.trim().toLowerCase();
  const value = givenValue.trim().toWellFormed().normalize("NFC");
  return [name, name === "repo" ? cleanRepo(value) : value];
}

/**
 * Reads `team=search, pr=41`. A value may be percent-encoded, which is how it holds a comma. `source` names
 * the text in a refusal. In a filter, an empty value asks for requests without that tag.
 */
export function parseTags(text: string, source: string, { emptyAllowed = false } = {}): Tags {
  const pairs = text.split(",").filter((pair) => pair.trim());
  const tags = pairs.map((pair) => {
    const [name = "", ...value] = pair.split("=");
    return tidied([name, percentDecoded(value.join("="))]);
  });
  // A bare name reads as "has this tag", which is the opposite of what an empty value asks for.
  const fault = faultIn(tags, emptyAllowed && pairs.every((pair) => pair.includes("=")));
  if (fault) throw new Refusal(400, "invalid_tags", `${source} cannot be read. ${fault}`);
  return Object.fromEntries(tags);
}

/** Writes tags as `parseTags` reads them. */
export function formatTags(tags: Tags): string {
  return Object.entries(tags)
    .map(([name, value]) => `${name}=${value.replace(/[%,]/g, encodeURIComponent)}`)
    .join(", ");
}

/** One spelling for each set of tags, so that it can be part of a key in D1. */
export function canonicalTags(tags: Tags = {}): string {
  return JSON.stringify(tags, Object.keys(tags).sort());
}

export const tagsSchema = z
  .record(z.string(), z.string())
  .superRefine((tags, context) => {
    const message = faultIn(Object.entries(tags).map(tidied), false);
    if (message) context.addIssue({ code: "custom", message });
  })
  .overwrite((tags) => Object.fromEntries(Object.entries(tags).map(tidied)))
  .describe("Such as team=search. They are put on every request of the key, which cannot override them.");

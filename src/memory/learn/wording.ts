import { redact } from "../secrets.ts";
import type { Lesson, LessonKind } from "./types.ts";

/** Names, flags and paths. A sentence cannot be smuggled in: there is room for five words at most. */
const NAME = /^[\p{L}\p{N}_@~./\\:=+()[\]*?&-]{1,120}(?: [\w./@:=-]{1,40}){0,4}$/u;

const SUBJECTS = "{subjects}";

function isSafe(name: string): boolean {
  return NAME.test(name) && redact(name) === name;
}

/**
 * A template tag that makes a lesson, with each value set as code. There is no lesson if any value
 * is missing, is not shaped like a name, or might be a secret.
 */
export function lesson(kind: LessonKind, subject?: string) {
  return (parts: TemplateStringsArray, ...names: (string | undefined)[]): Lesson | undefined => {
    if (subject !== undefined && !isSafe(subject)) return undefined;
    if (!names.every((name) => name !== undefined && isSafe(name))) return undefined;
    return { kind, subject, wording: String.raw(parts, ...names.map((name) => `\`${name}\``)) };
  };
}

const MAX_SUBJECTS = 4;

/** The text of the rule for a group of sightings. */
export function ruleText(lessons: readonly Lesson[]): string {
  const counts = Map.groupBy(lessons, (each) => each.subject);
  const subjects = [...counts]
    .sort(([a = "", ofA], [b = "", ofB]) => ofB.length - ofA.length || (a < b ? -1 : 1))
    .slice(0, MAX_SUBJECTS)
    .map(([subject]) => `\`${subject}\``)
    .sort();
  const listed = [subjects.slice(0, -1).join(", "), subjects.at(-1)].filter(Boolean).join(" or ");
  return (lessons[0]?.wording ?? "").replace(SUBJECTS, () => listed);
}

import type { z } from "zod";

const TYPES: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a JSON object",
  record: "a JSON object",
};

const FORMATS: Record<string, string> = {
  email: "an e-mail address",
  datetime: "a time such as 2026-12-01T09:00:00Z",
  date: "a day such as 2026-12-01",
};

function bound(side: string, limit: unknown, origin: string): string {
  if (origin === "string") return `must have ${side} ${limit} characters`;
  return origin === "array" ? `must have ${side} ${limit} entries` : `must be ${side} ${limit}`;
}

/** What is wrong with a value, worded to follow its field's name. A schema's own message comes first. */
export function plainFault(issue: z.core.$ZodRawIssue): string {
  switch (issue.code) {
    case "invalid_type":
      return issue.input === undefined
        ? "must be given"
        : `must be ${TYPES[issue.expected] ?? issue.expected}`;
    case "too_big":
      return bound(issue.inclusive === false ? "less than" : "at most", issue.maximum, issue.origin);
    case "too_small":
      if (issue.minimum === 1 && ["string", "array"].includes(issue.origin)) return "must not be empty";
      return bound(issue.inclusive === false ? "more than" : "at least", issue.minimum, issue.origin);
    case "invalid_value":
      return `must be one of ${issue.values.join(", ")}`;
    case "invalid_format":
      return `must be ${FORMATS[issue.format] ?? "in the form that the API describes"}`;
    case "unrecognized_keys":
      return `has no field called ${issue.keys.join(" or ")}`;
    default:
      return "is not in a form that this field takes";
  }
}

import { type ExcerptQuery, excerpt, NO_SUCH_ORIGINAL } from "../compress/excerpt/index.ts";

/** The arguments of `trimtab_retrieve`. */
export interface Query extends ExcerptQuery {
  ref: string;
}

/** The answer to a model's call, whatever it gave for arguments. */
export function answer(find: (ref: string) => string | undefined, query: unknown): string {
  const { ref, ...narrowing } = (query ?? {}) as Query;
  const original = find(/r\d{20}/.exec(String(ref))?.[0] ?? "");
  return original === undefined ? NO_SUCH_ORIGINAL : excerpt(original, narrowing).toWellFormed();
}

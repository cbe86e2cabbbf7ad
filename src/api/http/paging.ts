import * as z from "zod";
import type { Range } from "../../tenancy/rows.ts";

export const pageQuery = z.object({
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  cursor: z.string().max(500).optional().describe("The nextCursor of the page before."),
});

export interface Page<T> {
  items: T[];
  nextCursor: string | null;
}

export function pageSchema<T extends z.ZodType>(item: T): z.ZodType<Page<z.output<T>>, Page<z.input<T>>> {
  return z.object({ items: z.array(item), nextCursor: z.string().nullable() });
}

/** `rows` is the answer to a query for `limit + 1`: the extra row shows that another page follows. */
export function pageOf<T>(rows: T[], limit: number, cursorOf: (last: T) => string): Page<T> {
  const items = rows.slice(0, limit);
  const last = items.at(-1);
  return { items, nextCursor: rows.length > limit && last !== undefined ? cursorOf(last) : null };
}

/** A page of a table that is listed by id. */
export async function pageById<T extends { id: string }>(
  { cursor, limit }: z.infer<typeof pageQuery>,
  select: (range: Range) => Promise<T[]>,
): Promise<Page<T>> {
  return pageOf(await select({ after: cursor, limit: limit + 1 }), limit, ({ id }) => id);
}

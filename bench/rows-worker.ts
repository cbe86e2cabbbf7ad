// The Worker, with a count of the rows that it writes. GET /__rows gives the count since it was last asked.
import type { Env } from "../src/env.ts";
import worker, * as objects from "../src/index.ts";

export interface Count {
  rows: Record<string, number>;
  objectBytes: Record<string, number>;
}

let rows: Record<string, number> = {};
/** A cursor knows its count only once it has been read, so these are added up at the end. */
let cursors: [store: string, cursor: { rowsWritten: number }][] = [];
const databases = new Map<string, [store: string, bytes: number]>();
const background: Promise<unknown>[] = [];

function add(store: string, count: number): void {
  rows[store] = (rows[store] ?? 0) + count;
}

/** Reports each result of a method, and otherwise leaves it as it is. */
function watch<Result>(target: object, method: string, report: (result: Result) => void): void {
  const original = Reflect.get(target, method);
  Reflect.set(target, method, function (this: object, ...args: unknown[]): unknown {
    const result = original.apply(this, args);
    if (result instanceof Promise) result.then(report, () => {});
    else report(result);
    return result;
  });
}

let isWatchingD1 = false;
function watchD1(db: D1Database): void {
  if (isWatchingD1) return;
  isWatchingD1 = true;
  const count = ({ meta }: D1Result): void => add("D1", meta.rows_written);
  const statement = Object.getPrototypeOf(db.prepare("SELECT 1"));
  watch<D1Result[]>(Object.getPrototypeOf(db), "batch", (results) => results.forEach(count));
  watch(statement, "run", count);
  watch(statement, "all", count);
  // D1's own `first` does not say what a statement wrote.
  statement.first = async function (this: D1PreparedStatement, column?: string): Promise<unknown> {
    const [row] = (await this.all()).results;
    return (column ? row?.[column] : row) ?? null;
  };
}

function counted<Class extends object>(store: string, objectClass: Class): Class {
  return new Proxy(objectClass, {
    construct(target, [ctx, env]: [DurableObjectState, Env], newTarget): object {
      const { storage } = ctx;
      watch<{ rowsWritten: number }>(storage.sql, "exec", (cursor) => {
        cursors.push([store, cursor]);
        databases.set(`${store} ${ctx.id}`, [store, storage.sql.databaseSize]);
      });
      // Cloudflare bills each of these as one row.
      for (const method of ["setAlarm", "deleteAlarm"]) watch(storage, method, () => add(store, 1));
      for (const method of ["put", "delete"]) watch(storage.kv, method, () => add(store, 1));
      return Reflect.construct(target as new () => object, [ctx, env], newTarget);
    },
  });
}

export const Journal: typeof objects.Journal = counted("Journal", objects.Journal);
export const Limiter: typeof objects.Limiter = counted("Limiter", objects.Limiter);
export const Backlog: typeof objects.Backlog = counted("Backlog", objects.Backlog);
export const Warmer: typeof objects.Warmer = counted("Warmer", objects.Warmer);

async function takeCount(): Promise<Count> {
  while (background.length > 0) await Promise.allSettled(background.splice(0));
  for (const [store, cursor] of cursors) add(store, cursor.rowsWritten);
  const count: Count = { rows, objectBytes: {} };
  for (const [store, bytes] of databases.values())
    count.objectBytes[store] = (count.objectBytes[store] ?? 0) + bytes;
  rows = {};
  cursors = [];
  return count;
}

export default {
  async fetch(request, env, ctx): Promise<Response> {
    watchD1(env.DB);
    if (new URL(request.url).pathname === "/__rows") return Response.json(await takeCount());
    const waitUntil = ctx.waitUntil.bind(ctx);
    ctx.waitUntil = (work: Promise<unknown>): void => {
      background.push(work);
      waitUntil(work);
    };
    return worker.fetch(request, env, ctx);
  },
} satisfies ExportedHandler<Env>;

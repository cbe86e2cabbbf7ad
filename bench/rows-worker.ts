// The Worker on a manual clock, with a count of what Cloudflare would bill for its storage.
// GET /__count gives the count since it was last asked. GET /__probe makes writes whose count is known.
import type { ClockEnv } from "../src/manual-clock/clock.ts";
import worker, * as objects from "../src/manual-clock/index.ts";

/** Rows are named by their store and the statement that wrote them, and the rest by the store alone. */
type Count = Record<"rows" | "calls" | "bytes", Record<string, number>>;

let count: Count = { rows: {}, calls: {}, bytes: {} };
/** A cursor knows its count only once it has been read, so these are added up at the end. */
let cursors: [name: string, cursor: { rowsWritten: number }][] = [];
const sizes = new Map<string, [store: string, bytes: number]>();

function add(unit: keyof Count, name: string, amount = 1): void {
  if (amount !== 0) count[unit][name] = (count[unit][name] ?? 0) + amount;
}

const nameOf = (store: string, sql: string): string =>
  `${store}: ${sql.match(/\b(INTO|UPDATE|DELETE FROM|CREATE) \w+/)?.[0] ?? "other"}`;

/** Reports each result of a method, and otherwise leaves it as it is. */
function watch<Result, Self = object>(
  target: object,
  method: string,
  report: (result: Result, self: Self, first: never) => void,
): void {
  const original = Reflect.get(target, method);
  Reflect.set(target, method, function (this: Self, ...args: never[]): unknown {
    const result = original.apply(this, args);
    const done = (value: Result): void => report(value, this, args[0] as never);
    if (result instanceof Promise) result.then(done, () => {});
    else done(result);
    return result;
  });
}

/** The runtime keeps a statement's text in a field that its types leave out. */
type Statement = D1PreparedStatement & { statement: string };

let isWatchingD1 = false;
function watchD1(db: D1Database): void {
  if (isWatchingD1) return;
  isWatchingD1 = true;
  const countCall = (results: D1Result[], statements: Statement[]): void => {
    add("calls", "D1");
    for (const [i, { meta }] of results.entries())
      add("rows", nameOf("D1", statements[i]?.statement ?? ""), meta.rows_written);
  };
  const statement = Object.getPrototypeOf(db.prepare("SELECT 1"));
  watch<D1Result[]>(Object.getPrototypeOf(db), "batch", (results, _, batch) => countCall(results, batch));
  for (const method of ["run", "all"])
    watch<D1Result, Statement>(statement, method, (result, self) => countCall([result], [self]));
  // D1's own `first` does not say what a statement wrote.
  statement.first = async function (this: D1PreparedStatement, column?: string): Promise<unknown> {
    const [row] = (await this.all()).results;
    return (column ? row?.[column] : row) ?? null;
  };
}

function counted<Class extends { prototype: object }>(store: string, objectClass: Class): Class {
  const real = Object.getPrototypeOf(objectClass.prototype);
  // A method that an object calls on itself is counted too, so this errs on the high side.
  for (const method of Object.getOwnPropertyNames(real).filter((name) => name !== "constructor"))
    watch(real, method, () => add("calls", store));
  // The manual clock deletes an alarm as it rings it, which the runtime does for nothing.
  watch(objectClass.prototype, "ring", () => add("rows", `${store}: deleteAlarm`, -1));
  return new Proxy(objectClass, {
    construct(target, [ctx, env]: [DurableObjectState, ClockEnv], newTarget): object {
      const { storage } = ctx;
      const id = `${store} ${ctx.id}`;
      watch<{ rowsWritten: number }>(storage.sql, "exec", (cursor, _, sql) => {
        cursors.push([nameOf(store, sql), cursor]);
        sizes.set(id, [store, storage.sql.databaseSize]);
      });
      watch(storage, "deleteAll", () => sizes.delete(id));
      // Cloudflare bills each of these as one row.
      for (const method of ["setAlarm", "deleteAlarm", "deleteAll"])
        watch(storage, method, () => add("rows", `${store}: ${method}`));
      for (const method of ["put", "delete"])
        watch(storage.kv, method, () => add("rows", `${store}: ${method}`));
      return Reflect.construct(target as unknown as new () => object, [ctx, env], newTarget);
    },
  });
}

export const Journal = counted("Journal", objects.Journal);
export const Limiter = counted("Limiter", objects.Limiter);
export const Backlog = counted("Backlog", objects.Backlog);
export const Warmer = counted("Warmer", objects.Warmer);

function takeCount(): Count {
  for (const [name, cursor] of cursors) add("rows", name, cursor.rowsWritten);
  for (const [store, bytes] of sizes.values()) add("bytes", store, bytes);
  const taken = count;
  count = { rows: {}, calls: {}, bytes: {} };
  cursors = [];
  return taken;
}

/** A row, two indexes and a trigger's row through each way of running a statement, and then their deletion. */
async function probe(db: D1Database): Promise<Count> {
  await db.exec(
    `CREATE TABLE probe (a UNIQUE, b UNIQUE); CREATE TABLE probed (a);
     CREATE TRIGGER probing AFTER INSERT ON probe BEGIN INSERT INTO probed VALUES (1); END;`,
  );
  takeCount();
  const insert = db.prepare("INSERT INTO probe VALUES (random(), random()) RETURNING a");
  await Promise.all([insert.run(), insert.all(), insert.first(), db.batch([insert])]);
  await db.prepare("DELETE FROM probe WHERE a").run();
  return takeCount();
}

export default {
  async fetch(request, env, ctx): Promise<Response> {
    watchD1(env.DB);
    const { pathname } = new URL(request.url);
    if (pathname === "/__probe") return Response.json(await probe(env.DB));
    return pathname === "/__count" ? Response.json(takeCount()) : worker.fetch(request, env, ctx);
  },
  scheduled: worker.scheduled,
} satisfies ExportedHandler<ClockEnv>;

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Miniflare } from "miniflare";
import { Failure, messageOf } from "../failure.ts";
import { ROOT } from "../package.ts";

export type Database = Awaited<ReturnType<Miniflare["getD1Database"]>>;

// The table that wrangler keeps, so that an exported local database can be restored to D1.
const READ_APPLIED = `
  CREATE TABLE IF NOT EXISTS d1_migrations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT UNIQUE,
    applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP NOT NULL
  );
  SELECT name FROM d1_migrations`;

/** Applies the migrations that the database lacks, each in one transaction with its own record. */
export async function migrate(db: Database): Promise<void> {
  const folder = join(ROOT, "migrations");
  const known = readdirSync(folder).filter((name) => name.endsWith(".sql"));
  const { results } = await db.prepare(READ_APPLIED).all<{ name: string }>();
  const applied = results.map(({ name }: { name: string }) => name);

  const unknown = applied.find((name: string) => !known.includes(name));
  if (unknown) {
    throw new Failure(
      `This state was written by a newer Trimtab (migration ${unknown}). Upgrade, or choose another --state.`,
    );
  }
  for (const name of known.filter((name) => !applied.includes(name)).sort()) {
    const sql = `${readFileSync(join(folder, name), "utf8")}\n;INSERT INTO d1_migrations (name) VALUES (?)`;
    try {
      await db.prepare(sql).bind(name).run();
    } catch (error) {
      throw new Failure(`Migration ${name} failed and was rolled back: ${messageOf(error)}`);
    }
  }
}

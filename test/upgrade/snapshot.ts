// A gateway's state folder and what it must still answer, packed into one file.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { brotliCompressSync, brotliDecompressSync } from "node:zlib";

export const RELEASES = join(import.meta.dirname, "releases");

function filesIn(folder: string): string[] {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => join(parentPath, name));
}

/** The runtime must have stopped. */
export function pack(folder: string): Record<string, string> {
  for (const file of filesIn(folder).filter((name) => name.endsWith(".sqlite"))) {
    using db = new DatabaseSync(file);
    // Local KV expires values by the real clock, which a test cannot hold back.
    if (db.prepare("SELECT 1 FROM sqlite_master WHERE name = '_mf_entries'").get())
      db.exec("UPDATE _mf_entries SET expiration = NULL");
    db.exec("VACUUM");
  }
  return Object.fromEntries(
    filesIn(folder).map((file) => [relative(folder, file), readFileSync(file, "latin1")]),
  );
}

export function unpack(files: Record<string, string>, folder: string): string {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content, { encoding: "latin1", mode: 0o600 });
  }
  return folder;
}

export const load = (file: string) => JSON.parse(brotliDecompressSync(readFileSync(file)).toString());

/** Never overwrites, because a release's state does not change. */
export function save(file: string, snapshot: object): void {
  writeFileSync(file, brotliCompressSync(JSON.stringify(snapshot)), { flag: "wx" });
}

/** What the gateway forwards for a request. The provider refuses it, so that no reply is needed. */
export async function forwardedFor({ path, headers, body }, gateway, sim): Promise<string> {
  sim.reset();
  sim.fail({ type: "status", status: 529, headers: { "x-should-retry": "false" } });
  await (await fetch(gateway.url + path, { method: "POST", headers, body })).arrayBuffer();
  return sim.last.text;
}

import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

function rootAbove(folder: string): string {
  if (existsSync(join(folder, "wrangler.toml"))) return folder;
  if (dirname(folder) === folder) throw new Error("This copy of Trimtab has lost its wrangler.toml.");
  return rootAbove(dirname(folder));
}

/** The package's folder. It is searched for, because this code runs from cli/ and from dist/. */
export const ROOT: string = rootAbove(dirname(fileURLToPath(import.meta.url)));

export const VERSION: string = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).version;

/** A clone of the repository, as opposed to an installed package, which ships no command sources. */
export const IS_CHECKOUT: boolean = existsSync(join(ROOT, "cli", "main.ts"));

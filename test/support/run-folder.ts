import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** Vitest's global set-up: one folder for the run, which holds the shared bundle and all state. */
export default function setup() {
  const folder = mkdtempSync(join(tmpdir(), "trimtab-test-"));
  process.env.TRIMTAB_TEST_FOLDER = folder;
  // Every test file and command loads the same large packages.
  process.env.NODE_COMPILE_CACHE = join(folder, "compiled");
  return () => rmSync(folder, { recursive: true, force: true });
}

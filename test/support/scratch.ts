import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** A new, empty folder. Under vitest it is removed when the run ends. */
export function scratchFolder(): string {
  return mkdtempSync(join(process.env.TRIMTAB_TEST_FOLDER ?? tmpdir(), "trimtab-"));
}

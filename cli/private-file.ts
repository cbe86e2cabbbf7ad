import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { z } from "zod";
import { codeOf, Failure, messageOf } from "./failure.ts";

/** Reads a JSON file of secrets. A damaged one is a failure, since replacing it would lose them. */
export function readPrivateFile<T>(file: string, schema: z.ZodType<T>): T | undefined {
  if (!existsSync(file)) return undefined;
  try {
    return schema.parse(JSON.parse(readFileSync(file, "utf8").replace(/^\uFEFF/, "")));
  } catch (error) {
    // The parser's message is left out, because it would quote the secrets.
    throw new Failure(
      `${file} is unreadable (${codeOf(error) ?? "damaged"}). It holds the encryption secret: restore it, or choose another --state.`,
    );
  }
}

/** Replaces a JSON file in one step, readable by its owner alone. */
export function writePrivateFile(file: string, value: unknown): void {
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(`${file}.new`, `${JSON.stringify(value, null, 2)}\n`, { mode: 0o600 });
    renameSync(`${file}.new`, file);
  } catch (error) {
    throw new Failure(`Cannot write ${file}: ${messageOf(error)}. Choose another --state.`);
  }
}

export function newSecret(): string {
  return Buffer.from(crypto.getRandomValues(new Uint8Array(32))).toString("hex");
}

import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { z } from "zod";
import { codeOf, Failure, messageOf } from "../failure.ts";
import { IS_CHECKOUT, ROOT } from "../package.ts";

const stateSchema = z.object({
  adminToken: z.string(),
  secret: z.string(),
  tenantId: z.string().optional(),
  key: z.string().optional(),
  /** Where the gateway last listened, so that other commands find it without being told. */
  url: z.string().optional(),
});

export type LocalState = z.infer<typeof stateSchema>;

/** Where local state lives unless `--state` says otherwise. A checkout keeps its own. */
export function stateFolderOf(chosen?: string): string {
  return resolve(chosen || process.env.TRIMTAB_STATE || join(IS_CHECKOUT ? ROOT : homedir(), ".trimtab"));
}

export function readState(folder: string): LocalState | undefined {
  const file = join(folder, "gateway.json");
  if (!existsSync(file)) return undefined;
  try {
    return stateSchema.parse(JSON.parse(readFileSync(file, "utf8").replace(/^\uFEFF/, "")));
  } catch (error) {
    // The parser's message is left out, because it would quote the secrets.
    throw new Failure(
      `${file} is unreadable (${codeOf(error) ?? "damaged"}). It holds the secret for everything stored beside it: restore it, or choose another --state.`,
    );
  }
}

export function writeState(folder: string, state: LocalState): void {
  const file = join(folder, "gateway.json");
  writeFileSync(`${file}.new`, `${JSON.stringify(state, null, 2)}\n`, { mode: 0o600 });
  renameSync(`${file}.new`, file);
}

/** Creates the folder and claims it, since two runtimes would corrupt each other's stores. */
export function claimState(folder: string): { release(): void } {
  const lock = join(folder, "gateway.pid");
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (existsSync(lock)) {
      const pid = Number(readFileSync(lock, "utf8"));
      if (isAnotherProcess(pid)) {
        throw new Error(`process ${pid} is using it (if that is not a gateway, delete ${lock})`);
      }
      rmSync(lock);
    }
    writeFileSync(lock, String(process.pid), { flag: "wx" });
  } catch (error) {
    throw new Failure(`Cannot keep state in ${folder}: ${messageOf(error)}. Choose another --state.`);
  }
  return { release: () => rmSync(lock, { force: true }) };
}

function isAnotherProcess(pid: number): boolean {
  if (!(pid > 0) || pid === process.pid) return false;
  try {
    process.kill(pid, 0);
    // A killed process that nobody has collected still answers signals, as happens in containers.
    const stat = `/proc/${pid}/stat`;
    return !(existsSync(stat) && /\) Z /.test(readFileSync(stat, "utf8")));
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

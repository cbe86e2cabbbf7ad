import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { z } from "zod";
import { codeOf, Failure, messageOf } from "../failure.ts";
import { IS_CHECKOUT, ROOT } from "../package.ts";
import { readPrivateFile, writePrivateFile } from "../private-file.ts";

const stateSchema = z.object({
  adminToken: z.string(),
  secret: z.string(),
  ownerId: z.string().optional(),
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
  return readPrivateFile(join(folder, "gateway.json"), stateSchema);
}

export function writeState(folder: string, state: LocalState): void {
  writePrivateFile(join(folder, "gateway.json"), state);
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

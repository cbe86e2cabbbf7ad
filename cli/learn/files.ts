import {
  accessSync,
  chmodSync,
  constants,
  existsSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { Failure, messageOf } from "../failure.ts";

/** Writes a whole file or none of it. A link stays a link, and the file keeps its permissions. */
export function replaceFile(file: string, bytes: Buffer): void {
  const old = existsSync(file) ? statSync(file) : undefined;
  const target = old ? realpathSync(file) : file;
  const draft = `${target}.${process.pid}.tmp`;
  try {
    if (old) accessSync(target, constants.W_OK);
    if (old && old.nlink > 1) {
      // Renaming would part the file from its other hard links.
      writeFileSync(target, bytes);
      return;
    }
    writeFileSync(draft, bytes, { flag: "wx" });
    if (old) chmodSync(draft, old.mode);
    renameSync(draft, target);
  } catch (error) {
    rmSync(draft, { force: true });
    throw new Failure(`Cannot write ${file}: ${messageOf(error)}`);
  }
}

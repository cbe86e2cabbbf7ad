/** The paths that a shell command may touch, as far as its words tell. */
import { withoutBraces } from "./globs.ts";

const WORD = /(?:"[^"\n]*"|'[^'\n]*'|\\ |[^\s"'`;|&<>()])+/g;
/** What is left of a word inside a quoted script, after an option's `=`, or after the colon of `HEAD:path`. */
const PIECE = /[^\s"'`;|&<>()=:,@]+/g;
const CHANGES_FOLDER = /^(?:cd|chdir|pushd|Set-Location|Push-Location|-C|--(?:chdir|cwd|directory|prefix))$/i;
const MAX_PATH_CHARS = 1000;
/** Every word is tried in this many of the latest folders, since a subshell or `cd -` may have left some. */
const MAX_FOLDERS = 4;
/** A script in quotes, as `sh -c` takes, is read this many levels down. */
const MAX_DEPTH = 2;

/** A path as seen from a folder, with forward slashes and without `.` and `..`. */
export function resolvePath(folder: string, path: string): string {
  const whole = /^(?:[/\\~]|[A-Za-z]:)/.test(path) ? path : `${folder}/${path}`;
  const segments: string[] = [];
  for (const segment of whole.slice(-MAX_PATH_CHARS).split(/[/\\]/)) {
    if (segment === "..") segments.pop();
    else if (segment !== "" && segment !== ".") segments.push(segment);
  }
  return segments.join("/");
}

/** Every word of a command, read as a path from each folder that the command has entered by then. */
export function pathsInCommand(command: string, start: string, depth = 0): string[] {
  const paths = new Set<string>();
  let folders = [start];
  let isEntering = false;
  for (const spelled of command.match(WORD) ?? []) {
    const word = spelled.replace(/["']|\\(?= )/g, "");
    const pieces = word.length > MAX_PATH_CHARS ? [word] : withoutBraces(word);
    for (const name of new Set(pieces.flatMap((piece) => [piece, ...(piece.match(PIECE) ?? [])])))
      for (const folder of folders) paths.add(resolvePath(folder, name));

    const here = folders.at(-1) as string;
    if (depth < MAX_DEPTH && /^["'].*[;&]/.test(spelled))
      for (const path of pathsInCommand(spelled.slice(1, -1), here, depth + 1)) paths.add(path);
    const [option = "", value] = word.split("=");
    const isOption = /^-|^\/d$/i.test(word);
    const entered: string | undefined = CHANGES_FOLDER.test(option)
      ? value
      : isEntering && !isOption
        ? word
        : undefined;
    if (entered !== undefined) folders = [...folders, resolvePath(here, entered)].slice(-MAX_FOLDERS);
    isEntering = entered === undefined && (CHANGES_FOLDER.test(option) || (isEntering && isOption));
  }
  return [...paths];
}

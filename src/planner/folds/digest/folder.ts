// Agents spell out one long folder in call after call. A note says it once.
import { commandOf, pathsOf } from "../../../compress/call.ts";
import type { Call } from "../../../compress/types.ts";
import { folderOf } from "./label.ts";

const ALIAS = "{dir}";
const ABSOLUTE_PATH = /(?<![\w.:/~-])(?:\/[\w.@+-]+){2,30}/g;
/** The characters that an alias must save, beyond those that explain it. */
const MIN_SAVING = 30;
const COMMAND_CHARS = 1000;

export interface Folders {
  /** Where commands ran, unless their lines say otherwise. */
  usual: string | undefined;
  /** What the reader must be told first. */
  legend: string[];
  shorten(text: string): string;
}

function mostRepeatedFolder(calls: Call[]): string | undefined {
  const uses = new Map<string, number>();
  for (const call of calls) {
    const command = commandOf(call)?.slice(0, COMMAND_CHARS) ?? "";
    for (const [path] of [...pathsOf(call), command].join(" ").matchAll(ABSOLUTE_PATH)) {
      const folders = path.replace(/\/[^/]+\.\w+$/, "").split("/");
      for (let depth = 2; depth <= folders.length; depth++) {
        const folder = folders.slice(0, depth).join("/");
        uses.set(folder, (uses.get(folder) ?? 0) + 1);
      }
    }
  }
  const savingOf = ([folder, count]: [string, number]): number =>
    (count - 1) * (folder.length - 2 * ALIAS.length);
  const [best] = [...uses].sort((a, b) => savingOf(b) - savingOf(a));
  return best && savingOf(best) >= MIN_SAVING ? best[0] : undefined;
}

export function foldersOf(calls: Call[]): Folders {
  const commands = calls.filter((call) => commandOf(call) !== undefined);
  // A command that names no folder ran in one that we do not know, so no rule could be stated.
  const usual = commands.length > 1 && commands.every(folderOf) ? folderOf(commands[0] as Call) : undefined;
  const root = mostRepeatedFolder(calls);
  const pattern = root && new RegExp(`(?<![\\w./~-])${root.replace(/[.+]/g, "\\$&")}(?![\\w.@+-])`, "g");
  const shorten = (text: string): string => (pattern ? text.replace(pattern, ALIAS) : text);
  const legend = [
    ...(root ? [`${ALIAS} stands for ${root}`] : []),
    ...(usual ? [`Commands ran in ${shorten(usual)} unless stated`] : []),
  ];
  return { usual: usual && shorten(usual), legend, shorten };
}

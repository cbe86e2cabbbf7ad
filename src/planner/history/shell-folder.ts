// A shell that lives from one call to the next keeps its folder, so `cat key.pem` may read a protected path.
import { commandOf } from "../../compress/call.ts";
import { resolvePath } from "../../compress/command-paths.ts";
import type { Call } from "../../compress/types.ts";
import { callOf } from "./calls.ts";
import type { Draft, DraftCall } from "./draft.ts";

/** The present folder, and the one that `cd -` or `popd` goes back to. */
type Place = [here: string, before: string];

const COMMAND_CHARS = 20_000;
const SUBSHELL = /\([^()]*\)/g;
const MOVE =
  /(?:^|[;&|\n{])[ \t]{0,20}(cd|pushd|popd|Set-Location)(?![\w.-])(?: +(?:-[-\w]+|\/d)(?= ))* *((?:"[^"\n]*"|'[^'\n]*'|\\ |[^\s"';&|<>])*)/gi;

/** Keyed by journal records, which stand for the whole history up to them, so each command is read once. */
const placesAfter = new WeakMap<object, Place>();

function movedBy(command: string, start: Place): Place {
  let [here, before] = start;
  for (const [, verb, word = ""] of command.slice(0, COMMAND_CHARS).replace(SUBSHELL, "").matchAll(MOVE)) {
    const target = word.replace(/["']|\\(?= )/g, "") || "~";
    [here, before] = [verb === "popd" || target === "-" ? before : resolvePath(here, target), here];
  }
  // A copy, because a slice would keep the whole command alive.
  return structuredClone([here, before]);
}

/** A call with the folder that the commands before it have entered, where any path is protected. */
export function placedCallOf(
  call: DraftCall,
  { calls }: Draft,
  protectedPaths: readonly string[] = [],
): Call {
  if (protectedPaths.length === 0) return callOf(call.part);
  const earlier = calls.slice(0, calls.lastIndexOf(call));
  const known = earlier.findLastIndex(({ record }) => placesAfter.has(record));
  let place = placesAfter.get(earlier[known]?.record ?? {}) ?? ["", ""];
  for (const { part, record } of earlier.slice(known + 1)) {
    place = movedBy(commandOf(callOf(part)) ?? "", place);
    placesAfter.set(record, place);
  }
  return { ...callOf(call.part), shellFolder: place[0] };
}

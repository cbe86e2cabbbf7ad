import { Dice, serviceLog, times } from "../../cli/samples.ts";

export const NEEDLE = "DEBUG cache hit key=price:5150 ttl=123s";

/** A log whose view leaves out the needle, and keeps the error. */
export const LOG = serviceLog(new Dice("library"), 300)
  .with(140, `2027-01-12T09:32:20.000Z ${NEEDLE}`)
  .with(200, "2027-01-12T09:33:20.000Z ERROR db deadlock detected")
  .join("\n");

/** Source with no line in common with another file's, so that only a fold can shorten it. */
export function sourceOf(name: string, lines = 60) {
  const dice = new Dice(name);
  return times(
    lines,
    () => `total += weigh(${dice.between(1, 1e6)}, "${dice.hex(10)}") * ${dice.between(2, 99)};`,
  ).join("\n");
}

export const refIn = (text: string) => /ref=(r\d+)\]/.exec(text)?.[1];

/** A model that looks at the log, retrieves the needle, and says what it got. */
export function investigator({ latest, turn }) {
  if (turn === 0) return { calls: [{ name: "get_logs" }] };
  const ref = refIn(latest[0].text);
  return ref
    ? { calls: [{ name: "trimtab_retrieve", input: { ref, find: "price:5150" } }] }
    : { text: latest[0].text };
}

/** A model that reads so many files, one at a time, and then retrieves from the note on the first. */
export function fileReader(files: number) {
  let read = 0;
  return ({ messages, latest, calls }) => {
    if (read < files) return { calls: [{ name: "read_file", input: { path: `src/f${read++}.ts` } }] };
    if (calls.at(-1).name === "trimtab_retrieve") return { text: latest[0].text };
    const find = sourceOf("src/f0.ts").split("\n")[30];
    return { calls: [{ name: "trimtab_retrieve", input: { ref: refIn(JSON.stringify(messages)), find } }] };
  };
}

import { Agent, type AgentOptions, type Reply, type Seen, type Simulator } from "../../simulator/index.ts";
import { refOf } from "../../src/compress/marker.ts";
import { RETRIEVE } from "../../src/planner/tools/retrieve.ts";
import type { Move, Scene } from "./scene.ts";

const TURN_MS = 10_000;

/** The ref to ask for, if the model cannot see what it needs. `outputs` are the tools' own, oldest first. */
function refToFetch(
  { messages }: Seen,
  needs: string,
  outputs: string[],
  tried: Set<string>,
): string | undefined {
  const parts = messages.flatMap((message) => message.parts);
  const context = parts.map((part) => ("text" in part ? part.text : JSON.stringify(part))).join("\n");
  if (context.includes(needs)) return undefined;
  const shown = [...context.matchAll(/ref=(r\d+)\]/g)].map(([, ref]) => ref as string);
  const holding = outputs.filter((output) => output.includes(needs)).map(refOf);
  const ref = [...shown, ...holding.filter((each) => shown.includes(each))].findLast(
    (each) => !tried.has(each),
  );
  if (!ref) throw new Error(`The model can neither see nor retrieve: ${needs}`);
  return ref;
}

/** Plays a scene as a streaming client that caches well. Returns how many retrievals the model made. */
export async function play(
  { client, script }: Scene,
  provider: Simulator,
  route: Pick<AgentOptions, "baseUrl" | "key" | "headers">,
  wait: (ms: number) => Promise<void>,
): Promise<number> {
  const agent = new Agent({ ...client, ...route, stream: true });
  const outputs: string[] = [];
  let retrievals = 0;
  const replyWith =
    ({ text, actions, needs }: Move, tried: Set<string>) =>
    (seen: Seen): Reply => {
      const ref = needs && refToFetch(seen, needs, outputs, tried);
      if (!ref) return { text, calls: actions?.map(({ name, input }) => ({ name, input })) };
      tried.add(ref);
      retrievals++;
      return { calls: [{ name: RETRIEVE, input: { ref, find: needs } }] };
    };

  for (const move of script) {
    await wait(typeof move === "number" ? move * 60_000 : TURN_MS);
    if (typeof move === "number") continue;
    if (typeof move === "string") {
      agent.user(move);
      continue;
    }
    provider.options.reply = replyWith(move, new Set());
    await agent.step();
    if (!move.actions) continue;
    agent.answer(...move.actions.map(({ output, failed }) => ({ text: output, failed })));
    outputs.push(...move.actions.map(({ output }) => output));
  }
  return retrievals;
}

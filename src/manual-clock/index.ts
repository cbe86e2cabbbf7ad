// The entry point of `trimtab serve --manual-clock`: the real Worker, on a clock that `POST /__clock` sets.
// The deployed Worker imports nothing from this folder.
import type { DurableObject } from "cloudflare:workers";
import * as z from "zod";
import type { Env } from "../env.ts";
import * as real from "../index.ts";
import { alarms, type ClockEnv, manualTime, restoreClock, setManualTime, withManualAlarm } from "./clock.ts";
import { replaceDate } from "./date.ts";

/** Alarms that keep setting themselves for a time that has passed would never let the answer go. */
const MAX_RINGS = 10_000;
const POLL_MS = 2;

const realNow = Date.now;
replaceDate(() => manualTime() ?? realNow());

let unfinished = 0;

/** Counts the work that is given to `waitUntil`. */
function tracked(context: { waitUntil(work: Promise<unknown>): void }): (work: Promise<unknown>) => void {
  const waitUntil = context.waitUntil.bind(context);
  return (work) => {
    unfinished++;
    waitUntil(Promise.resolve(work).finally(() => unfinished--));
  };
}

/** It polls, because one request may not await another's promises. */
async function backgroundWork(): Promise<void> {
  while (unfinished > 0) await scheduler.wait(POLL_MS);
}

type ObjectClass = new (ctx: DurableObjectState, env: Env) => DurableObject<Env>;

function onManualClock(binding: string, Real: ObjectClass): ObjectClass {
  return class extends Real {
    constructor(ctx: DurableObjectState, env: Env) {
      super(ctx, env);
      ctx.waitUntil = tracked(ctx);
      withManualAlarm(env as ClockEnv, ctx, binding);
    }

    /** The runtime rings by the real clock, which counts only until the manual one is first set. */
    override async alarm(): Promise<void> {
      await restoreClock(this.env as ClockEnv);
      if (manualTime() === undefined) await this.ring();
    }

    async ring(): Promise<void> {
      await this.ctx.storage.deleteAlarm();
      await super.alarm?.();
    }
  };
}

export const Journal = onManualClock("JOURNAL", real.Journal);
export const Limiter = onManualClock("LIMITER", real.Limiter);
export const Backlog = onManualClock("BACKLOG", real.Backlog);
export const Warmer = onManualClock("WARMER", real.Warmer);

type Ringable = DurableObjectNamespace<Rpc.DurableObjectBranded & { ring(): Promise<void> }>;

async function setClock(request: Request, env: ClockEnv): Promise<Response> {
  const body = z
    .object({ now: z.number().min(0).max(8.64e15) })
    .safeParse(await request.json().catch(() => undefined));
  if (!body.success) {
    const message = 'Send {"now": N}, where N is the time in milliseconds since 1970.';
    return Response.json({ error: { code: "invalid_time", message } }, { status: 400 });
  }
  const { now } = body.data;
  await backgroundWork();
  await setManualTime(env, now);
  for (let rung = 0; rung < MAX_RINGS; rung++) {
    const [first] = [...alarms.values()].sort((a, b) => a.at - b.at);
    if (!first || first.at > now) return Response.json({ next: first?.at ?? null });
    const namespace = env[first.binding as keyof Env] as unknown as Ringable;
    await namespace.get(namespace.idFromString(first.id)).ring();
    await backgroundWork();
  }
  throw new Error(`Alarms were still due after ${MAX_RINGS} had rung.`);
}

export default {
  async fetch(request, env, ctx) {
    await restoreClock(env);
    if (request.method === "POST" && new URL(request.url).pathname === "/__clock")
      return setClock(request, env);
    ctx.waitUntil = tracked(ctx);
    return real.default.fetch(request, env, ctx);
  },
  scheduled: real.default.scheduled,
} satisfies ExportedHandler<ClockEnv>;

// The real Worker, wrapped with the controls that tests need, so that src/ has no hooks for them.
// biome-ignore assist/source/organizeImports: the clock must move before any other module reads it.
import { clock } from "./clock.ts";
import { DurableObject } from "cloudflare:workers";
import * as real from "../../src/index.ts";
import { faults, points, until, withFaults } from "./faults.ts";

// No test may reach beyond this machine, whatever address it gives the gateway.
const realFetch = fetch;
globalThis.fetch = async (input, init) => {
  const { hostname } = new URL(input instanceof Request ? input.url : input);
  if (["127.0.0.1", "localhost", "[::1]"].includes(hostname)) return realFetch(input, init);
  throw new TypeError(`Tests connect only to loopback, not to ${hostname}.`);
};

const underTest = (Real = DurableObject) =>
  class extends Real {
    #storage;

    constructor(ctx, env) {
      super(ctx, withFaults(env));
      this.#storage = ctx.storage;
    }

    /** workerd rings alarms by the real clock, which has not moved. */
    async ringIfDue(again = false) {
      // The runtime may ring an alarm a second time.
      if (again) return this.alarm({ isRetry: true, retryCount: 1 });
      const due = await this.#storage.getAlarm();
      if (due === null || due > Date.now()) return;
      await this.#storage.deleteAlarm();
      await this.alarm({ isRetry: false, retryCount: 0, scheduledTime: due });
    }

    query(sql) {
      return this.#storage.sql.exec(sql).toArray();
    }
  };

export const Journal = underTest(real.Journal);
export const Backlog = underTest(real.Backlog);
export const Warmer = underTest(real.Warmer);
export const Limiter = underTest(real.Limiter);

let unfinished = 0;

function tracking(ctx) {
  const waitUntil = (work) => {
    unfinished++;
    ctx.waitUntil(Promise.resolve(work).finally(() => unfinished--));
  };
  return { waitUntil, passThroughOnException() {}, props: ctx.props, exports: ctx.exports };
}

const controls = {
  async clock({ offsetMs, objects, again }, env) {
    clock.offsetMs = offsetMs;
    for (const { binding, id } of objects)
      await env[binding].get(env[binding].idFromString(id)).ringIfDue(again);
  },
  fault({ store, how }) {
    faults[store] = how;
  },
  query: ({ binding, name, sql }, env) => env[binding].getByName(name).query(sql),
  points: () => points,
  held: ({ store }) => until(() => faults[store]?.reached, `a call to reach the barrier at ${store}`),
  settled: () => until(() => unfinished === 0, "the work given to waitUntil"),
  cron: (_, env, ctx) =>
    real.default.scheduled({ cron: "", scheduledTime: Date.now() }, withFaults(env), tracking(ctx)),
};

export default {
  async fetch(request, env, ctx) {
    const control = controls[request.url.match(/\/__test\/(\w+)$/)?.[1]];
    if (!control) return real.default.fetch(request, withFaults(env), tracking(ctx));
    try {
      return Response.json((await control(await request.json(), env, ctx)) ?? null);
    } catch (error) {
      return new Response(error.stack, { status: 500 });
    }
  },
};

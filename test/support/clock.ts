// Moves the isolate's clock. Local Durable Objects share the Worker's isolate, so they see it too.
import { env } from "cloudflare:workers";

export const clock = { offsetMs: Number(env.TEST_CLOCK_OFFSET_MS) };

const realNow = Date.now;
const now = () => realNow() + clock.offsetMs;
Date.now = now;
globalThis.Date = new Proxy(Date, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length ? args : [now()], newTarget),
});

const realElapsed = performance.now.bind(performance);
performance.now = () => realElapsed() + clock.offsetMs;

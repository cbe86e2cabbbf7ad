// Moves the isolate's clock, which unlike the manual clock goes on running.
import { env } from "cloudflare:workers";
import { replaceDate } from "../../src/manual-clock/date.ts";

export const clock = { offsetMs: Number(env.TEST_CLOCK_OFFSET_MS) };

const realNow = Date.now;
replaceDate(() => realNow() + clock.offsetMs);

const realElapsed = performance.now.bind(performance);
performance.now = () => realElapsed() + clock.offsetMs;

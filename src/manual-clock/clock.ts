// The manual time, and the alarms that wait for it. Both are kept in KV, so that they outlast a restart.
import type { Env } from "../env.ts";

export type ClockEnv = Env & { MANUAL_CLOCK: KVNamespace };

interface Alarm {
  binding: string;
  id: string;
  at: number;
}

/** By the id of their Durable Object. */
export const alarms = new Map<string, Alarm>();
let time: number | undefined;
let isRestored = false;

/** Nothing until the clock is first set. From then on it stands still between settings. */
export const manualTime = (): number | undefined => time;

export async function setManualTime(env: ClockEnv, now: number): Promise<void> {
  if (now !== time) await env.MANUAL_CLOCK.put("time", String(now));
  time = now;
}

export async function restoreClock({ MANUAL_CLOCK: store }: ClockEnv): Promise<void> {
  if (isRestored) return;
  const [stored, { keys }] = await Promise.all([
    store.get<number>("time", "json"),
    store.list<Alarm>({ prefix: "alarm " }),
  ]);
  if (isRestored) return;
  isRestored = true;
  time = stored ?? undefined;
  for (const { metadata } of keys) if (metadata) alarms.set(metadata.id, metadata);
}

/** Files an object's alarm here too. The real one stays set, for a later start without the manual clock. */
export function withManualAlarm(
  env: ClockEnv,
  { storage, id: objectId }: DurableObjectState,
  binding: string,
): void {
  const id = objectId.toString();
  const [set, remove] = [storage.setAlarm.bind(storage), storage.deleteAlarm.bind(storage)];
  storage.getAlarm = async () => alarms.get(id)?.at ?? null;
  storage.setAlarm = async (when) => {
    const alarm = { binding, id, at: Math.ceil(Number(when)) };
    alarms.set(id, alarm);
    await Promise.all([set(when), env.MANUAL_CLOCK.put(`alarm ${id}`, "", { metadata: alarm })]);
  };
  storage.deleteAlarm = async () => {
    if (alarms.delete(id)) void env.MANUAL_CLOCK.delete(`alarm ${id}`);
    await remove();
  };
}

// Bindings that a test can break or slow down. Until it does, the Worker gets the real ones.
export type Store = "DB" | "ORIGINALS" | "JOURNAL" | "TELEMETRY" | "LIMITER" | "BACKLOG" | "WARMER";
export type Fault =
  | "error"
  | { delayMs: number }
  /** The first call of each method fails with these flags, before it has run or after. */
  | { blip: "before" | "after"; flags: object }
  /** A barrier: after `skip` calls whose method or SQL includes `holds`, the next waits until the fault is cleared. */
  | { holds: string; skip?: number }
  | undefined;

export const faults: Partial<Record<Store, Fault>> = {};
export const points: unknown[] = [];

// These do no I/O, so they still work in an outage. What they return is what fails.
const OBJECT_BUILDERS = ["get", "getByName", "jurisdiction"];
const BUILDERS = {
  DB: ["prepare", "bind", "withSession"],
  JOURNAL: OBJECT_BUILDERS,
  LIMITER: OBJECT_BUILDERS,
  BACKLOG: OBJECT_BUILDERS,
  WARMER: OBJECT_BUILDERS,
};
const NAMERS = ["idFromName", "idFromString", "newUniqueId"];

const realOf = new WeakMap();
const unwrap = (value) => (Array.isArray(value) ? value.map(unwrap) : (realOf.get(value) ?? value));

/** Polled, because one request may not await another's promises. */
export async function until(condition: () => boolean, what: string) {
  for (let waitedMs = 0; !condition(); waitedMs += 5) {
    if (waitedMs > 20_000) throw new Error(`Gave up waiting for ${what}.`);
    await scheduler.wait(5);
  }
}

async function underFault(store: Store, description: string, call) {
  const fault = faults[store];
  if (fault === "error") throw new Error(`${store} is down`);
  if (fault?.delayMs) await scheduler.wait(fault.delayMs);
  if (fault?.blip && !fault.failed?.includes(description)) {
    fault.failed = [...(fault.failed ?? []), description];
    if (fault.blip === "after") await call();
    throw Object.assign(new Error(`${store} was reset`), fault.flags);
  }
  if (fault?.holds && !fault.reached && description.includes(fault.holds)) {
    if (fault.skip > 0) fault.skip--;
    else {
      fault.reached = true;
      await until(() => faults[store] !== fault, `the barrier at ${store} to be lifted`);
    }
  }
  return call();
}

function faulty(store: Store, real, sql = "") {
  const proxy = new Proxy(real, {
    get(_, name: string) {
      if (name === "then" || typeof real[name] !== "function") return real[name];
      const call = (...args) => real[name](...args.map(unwrap));
      if (NAMERS.includes(name)) return call;
      if (BUILDERS[store]?.includes(name))
        return (...args) => faulty(store, call(...args), name === "prepare" ? args[0] : sql);
      return (...args) => underFault(store, `${name} ${sql}`, () => call(...args));
    },
  });
  realOf.set(proxy, real);
  return proxy;
}

const telemetry = {
  writeDataPoint(point) {
    if (faults.TELEMETRY === "error") throw new Error("TELEMETRY is down");
    points.push(point);
  },
};

const wrapped = new WeakMap();

/** The same object for the same `env`, as on the platform, since caches may be keyed by it. */
export function withFaults(env) {
  if (!wrapped.has(env)) {
    const get = (_, name: Store) => {
      if (name === "TELEMETRY") return telemetry;
      return faults[name] ? faulty(name, env[name]) : env[name];
    };
    wrapped.set(env, new Proxy(env, { get }));
  }
  return wrapped.get(env);
}

// Bindings that a test can break or slow down. Until it does, the Worker gets the real ones.
export type Store = "DB" | "ORIGINALS" | "JOURNAL" | "TELEMETRY" | "LIMITER" | "BACKLOG";
export type Fault = "error" | { delayMs: number } | undefined;

export const faults: Partial<Record<Store, Fault>> = {};
export const points: unknown[] = [];

// These do no I/O, so they still work in an outage. What they return is what fails.
const OBJECT_BUILDERS = ["get", "getByName", "jurisdiction"];
const BUILDERS = {
  DB: ["prepare", "bind", "withSession"],
  JOURNAL: OBJECT_BUILDERS,
  LIMITER: OBJECT_BUILDERS,
  BACKLOG: OBJECT_BUILDERS,
};
const NAMERS = ["idFromName", "idFromString", "newUniqueId"];

const realOf = new WeakMap();
const unwrap = (value) => (Array.isArray(value) ? value.map(unwrap) : (realOf.get(value) ?? value));

function faulty(store: Store, real) {
  const proxy = new Proxy(real, {
    get(_, name: string) {
      if (name === "then" || typeof real[name] !== "function") return real[name];
      const call = (...args) => real[name](...args.map(unwrap));
      if (NAMERS.includes(name)) return call;
      if (BUILDERS[store]?.includes(name)) return (...args) => faulty(store, call(...args));
      return async (...args) => {
        const fault = faults[store];
        if (fault === "error") throw new Error(`${store} is down`);
        if (fault) await scheduler.wait(fault.delayMs);
        return call(...args);
      };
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

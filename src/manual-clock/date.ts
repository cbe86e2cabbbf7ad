/** Makes `Date` tell another time. Local Durable Objects share the Worker's isolate, so they see it too. */
export function replaceDate(now: () => number): void {
  Date.now = now;
  globalThis.Date = new Proxy(Date, {
    construct: (target, args, newTarget) =>
      Reflect.construct(target, args.length ? args : [now()], newTarget),
  });
}

import { DatabaseSync } from "node:sqlite";
import { describe, expect, it } from "vitest";
import { TRAFFIC_TABLES, trafficAlerts } from "../../src/webhooks/triggers.ts";

const HOUR = 3_600_000;

/** Returns a function that shows the triggers some requests, and gives the alerts that the last one set off. */
function watcher() {
  const database = new DatabaseSync(":memory:");
  database.exec(TRAFFIC_TABLES);
  const sql = {
    exec(query, ...values) {
      const rows = database.prepare(query).all(...values);
      return { one: () => rows[0] };
    },
  };
  return (count, seen, at = 0) =>
    Array.from({ length: count }, () =>
      trafficAlerts(sql, { requestId: "req", failed: false, savedUsd: 0, ...seen }, at),
    )
      .at(-1)
      .map(({ type }) => type);
}

describe("alerts about traffic", () => {
  it("reports a miss that the gateway caused at once", () => {
    expect(watcher()(1, { gatewayMiss: { place: "turn 3", tokens: 9000 } })).toEqual(["cache.gateway_miss"]);
  });

  it("takes failures for a spike only when they are a large share of recent requests", () => {
    const see = watcher();
    see(100, {});
    expect(see(10, { failed: true })).toEqual([]);
    expect(see(9, { failed: true }, HOUR)).toEqual([]);
    expect(see(1, { failed: true }, HOUR)).toEqual(["errors.spike"]);
  });

  it("reports a loss only once the day's savings no longer cover it", () => {
    const see = watcher();
    see(20, { savedUsd: 0.1 });
    expect(see(20, { savedUsd: -0.05 }, 12 * HOUR)).toEqual([]);
    expect(see(1, { savedUsd: -0.05 }, 25 * HOUR)).toEqual(["savings.negative"]);
  });
});

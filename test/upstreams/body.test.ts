import * as fc from "fast-check";
import { expect, it } from "vitest";
import { writesOf } from "../../src/upstreams/body.ts";

it("sends a body's stretches in full writes, with every byte in its place", () => {
  const stretches = fc.array(fc.uint8Array({ maxLength: 40, size: "max" }));
  const property = fc.property(stretches, fc.integer({ min: 1, max: 30 }), (given, size) => {
    const writes = [...writesOf(given, size)];
    const whole = Buffer.concat(given);
    expect(Buffer.concat(writes)).toEqual(whole);
    expect(writes).toHaveLength(Math.ceil(whole.length / size));
    for (const { length } of writes) expect(length).toBeLessThanOrEqual(size);
  });
  fc.assert(property, { seed: 1 });
});

import * as fc from "fast-check";
import { expect, it } from "vitest";
import { mayProceed } from "../../src/proxy/read/heap.ts";

const MB = 1024 * 1024;
const holding = (tenantId, mb) => ({ tenantId, bytes: mb * MB, wanted: undefined, uploading: false });
const wanting = (tenantId, mb) => ({ tenantId, bytes: 0, wanted: mb * MB, uploading: false });
const proceeding = (...claims) => claims.filter((each) => each.wanted && mayProceed(each, claims));

it("keeps room for small requests and for other tenants when one tenant has filled the isolate", () => {
  const [large, small, others] = [wanting("a", 5), wanting("a", 1), wanting("b", 5)];
  expect(proceeding(holding("a", 82), large, small, others)).toEqual([small, others]);
});

it("serves the tenant that holds least first, and lets no later request take what it waits for", () => {
  const [early, fair, late] = [wanting("a", 20), wanting("b", 30), wanting("a", 15)];
  expect(proceeding(holding("a", 40), early, fair, late)).toEqual([fair]);
  expect(proceeding(holding("a", 60), early, fair, late)).toEqual([]);
});

it("finishes any crowd of uploads without ever passing its budget", () => {
  const upload = fc.record({ tenantId: fc.constantFrom("a", "b", "c"), mb: fc.integer({ min: 1, max: 32 }) });
  const property = fc.property(fc.array(upload, { maxLength: 40, size: "max" }), (uploads) => {
    let claims = uploads.map(({ tenantId, mb }) => ({ ...wanting(tenantId, 1), uploading: mb > 1, mb }));
    while (claims.length > 0) {
      const going = claims.filter((claim) => {
        if (!claim.wanted || !mayProceed(claim, claims)) return false;
        claim.bytes = claim.wanted;
        // As with a declared length, the rest is claimed at once when a third has come.
        const next = claim.bytes * 3 >= claim.mb * MB ? claim.mb * MB : claim.bytes + MB;
        claim.wanted = claim.bytes < claim.mb * MB ? next : undefined;
        claim.uploading = claim.wanted < claim.mb * MB;
        return true;
      });
      expect(claims.reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThanOrEqual(92 * MB);
      if (going.length > 0) continue;
      // Nothing can move until a finished upload has had its answer.
      expect(claims.some(({ wanted }) => !wanted)).toBe(true);
      claims = claims.filter(({ wanted }) => wanted);
    }
  });
  fc.assert(property, { seed: 2, numRuns: 60 });
});

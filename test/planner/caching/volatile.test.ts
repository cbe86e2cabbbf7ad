import * as fc from "fast-check";
import { expect, it } from "vitest";
import { volatileChanges } from "../../../src/planner/caching/volatile.ts";

const within = (text: string) => [`You are a helper.\n${text}\nBe kind.`];

it.each([
  ["Now: 2026-03-01T09:00:00.120Z", "Now: 2026-03-01T09:00:07.941Z"],
  ["Today is Sunday, March 1st, 2026", "Today is Monday, March 2nd, 2026"],
  ["Current time: 2026-03-01T09:23:59Z", "Current time: 2026-03-01T10:24:06Z"],
  ["It is 9:59 AM", "It is 10:00 AM"],
  ["Datum: 28.02.2026", "Datum: 01.03.2026"],
  ["今天是2026年3月1日", "今天是2026年3月2日"],
  ["request_id=3f2a-77c1", "request_id=9be0-1d44"],
  ['{"timestamp": 1772355600', '{"timestamp": 1772355607'],
  ["Turn 9", "Turn 10"],
])("%j to %j is volatile, and is reported with the words before it", (first, current) => {
  expect(volatileChanges(within(first), within(current))).toEqual([current]);
});

it.each([
  ["Refund up to 50 dollars", "Refund up to 500 dollars"],
  ["Maximum attempt count: 3", "Maximum attempt count: 5"],
  ["Account id: 1001", "Account id: 1002"],
  ["Use version 1.2.3", "Use version 1.2.4"],
  ["You may deploy on 2026-03-01", "You may not deploy on 2026-03-02"],
  ["Due 2026-03-01", "Due 2026-03-01 09:00"],
])("%j to %j is the client's own edit", (first, current) => {
  expect(volatileChanges(within(first), within(current))).toBeUndefined();
});

it("takes any two moments for volatile, under any label and in the usual spellings", () => {
  const utc = { timeZone: "UTC" };
  const spelling = fc.constantFrom(
    (date) => date.toISOString(),
    (date) => date.toISOString().replace("T", " ").replace("Z", "123+00:00"),
    (date) => date.toISOString().slice(11, 16),
    (date) => date.toUTCString(),
    (date) => String(date.getTime() / 1000).replace(/^/, "epoch "),
    ...["en-US", "en-GB", "de-DE", "ja-JP"].map((locale) => (date) => date.toLocaleString(locale, utc)),
    ...["en-US", "en-GB"].flatMap((locale) =>
      ["full", "long", "medium"].map(
        (dateStyle) => (date) => date.toLocaleString(locale, { ...utc, dateStyle, timeStyle: "short" }),
      ),
    ),
  );
  const label = fc.constantFrom("", "Current time: ", "The time is ", '"timestamp": "', "Date: ");
  const moment = fc.integer({ min: 1_700_000_000, max: 1_900_000_000 }).map((s) => new Date(s * 1000));
  const property = fc.property(label, spelling, fc.tuple(moment, moment), (before, spell, dates) => {
    const [first, current] = dates.map((date) => before + spell(date));
    expect(volatileChanges(within(first), within(current)), `${first} to ${current}`).toBeDefined();
  });
  fc.assert(property, { seed: 3, numRuns: 3000, unbiased: true });
});

it("gives up on more changes than a short note can hold", () => {
  const diary = (day: number) => [
    Array.from({ length: 13 }, (_, n) => `Entry ${n}: 2026-03-0${day}`).join("\n"),
  ];
  expect(volatileChanges(diary(1), diary(2))).toBeUndefined();
});

it("never passes over a difference in silence", () => {
  const word = fc.constantFrom(
    "2026-03-01",
    "2026-03-02",
    "09:15",
    "10:45",
    "Step 1",
    "Step 22",
    "7",
    "8",
    "no",
  );
  const lines = fc.array(fc.tuple(word, word, fc.boolean()), { maxLength: 5 });
  const property = fc.property(lines, (pairs) => {
    const first = pairs.map(([was]) => was);
    const current = pairs.map(([was, is, changes]) => (changes ? is : was));
    const changes = volatileChanges([first.join("\n")], [current.join("\n")]);
    if (changes) expect(changes).toEqual(current.filter((line, i) => line !== first[i]));
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
});

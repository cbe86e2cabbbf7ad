// Seeded damage to text and to JSON values.
export type Random = ReturnType<typeof randomFrom>;

/** Xorshift. Each case has its own, so that a failure replays from its seed alone. */
export function randomFrom(seed: number) {
  let state = Math.imul(seed ^ (seed >>> 15), 0x2c1b3c6d) | 1;
  const below = (limit: number) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return Math.floor(((state >>> 0) / 2 ** 32) * limit);
  };
  below(1);
  return { below, pick: (items) => items[below(items.length)] };
}

const SCRAPS = [
  ...'"\\{}[]<>:,;|-+=/ \t\r\n\0\ufeff\u2028\ud800é語🙂0'.match(/./gsu),
  ...["\r\n", "\n\n", "\\u12", "1e999", "-0", "null", "\x1b[31m", "<div>", "</a>", "<!--", "@@ -1 +1 @@"],
  ...["[trimtab: ", "ref=r1]", "<system-reminder>", "Exit code 1\n", "ERROR ", "data: ", "__proto__"],
];

export function mutateText(original: string, { below, pick }: Random): string {
  let text = original;
  for (let left = 1 + below(4); left > 0; left--) {
    const from = below(text.length + 1);
    const to = from + below(pick([2, 20, 400]));
    const piece = text.slice(from, to);
    const replacement = pick([
      () => "",
      () => pick(SCRAPS),
      () => pick(SCRAPS) + piece,
      // Long runs are what make a regular expression backtrack or a parser recurse.
      () => pick(SCRAPS).repeat(below(pick([300, 20_000]))),
      () => piece.repeat(below(pick([5, 200]))),
      () => text.substr(below(text.length), 200),
    ])();
    text = text.slice(0, from) + replacement + (below(12) ? text.slice(to) : "");
  }
  return text;
}

const VALUES = [null, true, 0, -1, 1.5, 1e30, "", "7", "text", [], [null], [[]], {}, { type: null }];

function placesIn(value, places = []) {
  if (typeof value !== "object" || value === null) return places;
  for (const key of Object.keys(value)) {
    places.push([value, key]);
    placesIn(value[key], places);
  }
  return places;
}

/** Still JSON, but with a value missing, doubled, moved or of another type. */
export function mutateValue(original, { below, pick }: Random) {
  const value = structuredClone(original);
  for (let left = 1 + below(3); left > 0; left--) {
    const places = placesIn(value);
    if (places.length === 0) break;
    const [[holder, key], [other, otherKey]] = [pick(places), pick(places)];
    const choice = below(5);
    if (choice < 2) holder[key] = structuredClone(pick(VALUES));
    else if (choice === 2) holder[key] = structuredClone(other[otherKey]);
    else if (!Array.isArray(holder)) delete holder[key];
    else holder.splice(key, 1, ...(choice === 3 ? [] : [holder[key], structuredClone(holder[key])]));
  }
  return value;
}

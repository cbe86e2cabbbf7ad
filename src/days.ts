export const DAY_MS = 86_400_000;

/** How far a time zone's clocks are ahead of UTC at a time. */
function offsetAt(at: number, timeZone: string): number {
  if (timeZone === "UTC") return 0;
  const written = new Date(at).toLocaleString("en-US", { timeZone, timeZoneName: "longOffset" });
  const [, sign = "+", hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(written) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
}

/** What a time zone's clocks show at a time, as YYYY-MM-DDTHH:MM:SS. */
export function clockTimeOf(at: number, timeZone: string): string {
  return new Date(at + offsetAt(at, timeZone)).toISOString().slice(0, 19);
}

/** The day of a time, as YYYY-MM-DD. */
export function dayOf(at: number, timeZone = "UTC"): string {
  return clockTimeOf(at, timeZone).slice(0, 10);
}

export function addDays(day: string, days: number): string {
  return dayOf(Date.parse(day) + days * DAY_MS);
}

/** When a day begins, or with `later` the day that many after it. The clocks may change on either side of midnight. */
export function startOfDay(day: string, timeZone = "UTC", later = 0): number {
  const midnight = Date.parse(day) + later * DAY_MS;
  const candidates = [-DAY_MS, DAY_MS].map((shift) => midnight - offsetAt(midnight + shift, timeZone));
  return Math.min(...candidates.filter((at) => at + offsetAt(at, timeZone) >= midnight));
}

export function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}

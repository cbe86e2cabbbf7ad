export const DAY_MS = 86_400_000;

/** The UTC day of a time, as YYYY-MM-DD. */
export function dayOf(at: number): string {
  return new Date(at).toISOString().slice(0, 10);
}

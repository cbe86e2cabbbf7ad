import { addDays } from "../days.ts";

/** Both days are included. */
export interface Period {
  from: string;
  to: string;
}

/** Weeks begin on Monday. */
export function calendarPeriods(today: string): Record<string, Period> {
  const monday = addDays(today, -((new Date(today).getUTCDay() + 6) % 7));
  const firstOf = (day: string): string => `${day.slice(0, 7)}-01`;
  const endOfLastMonth = addDays(firstOf(today), -1);
  return {
    "This week": { from: monday, to: addDays(monday, 6) },
    "Last week": { from: addDays(monday, -7), to: addDays(monday, -1) },
    "This month": { from: firstOf(today), to: addDays(firstOf(addDays(firstOf(today), 31)), -1) },
    "Last month": { from: firstOf(endOfLastMonth), to: endOfLastMonth },
  };
}

import { clockTimeOf } from "../days.ts";
import type { Figures } from "../metering/reports/figures.ts";

const numbers = (options: Intl.NumberFormatOptions): ((value: number) => string) => {
  const formatter = new Intl.NumberFormat("en-US", { signDisplay: "negative", ...options });
  return (value) => formatter.format(value).replace("-", "−");
};

const NOTHING = "–";
const USD = { style: "currency", currency: "USD" } as const;
const cents = numbers(USD);
const fractionsOfCents = numbers({ ...USD, maximumFractionDigits: 4, minimumFractionDigits: 4 });
const wholeDollars = numbers({ ...USD, notation: "compact", maximumSignificantDigits: 3 });
const threeDigits = numbers({ ...USD, minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
const tickOfCents = numbers({ ...USD, maximumFractionDigits: 6 });
const percentage = numbers({ style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 1 });
const day = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });

export const count = numbers({ maximumFractionDigits: 2 });
export const compact = numbers({ notation: "compact", maximumFractionDigits: 1 });
export const axisPercent = numbers({ style: "percent", maximumSignificantDigits: 3 });
export const signed = numbers({
  signDisplay: "exceptZero",
  minimumFractionDigits: 1,
  maximumFractionDigits: 1,
});

/** Small amounts keep their digits: one request often costs less than a cent. */
export function dollars(value: number | null): string {
  if (value === null) return NOTHING;
  return Math.abs(value) < 0.01 && Math.abs(value) >= 0.00005 ? fractionsOfCents(value) : cents(value);
}

/** For two amounts that are compared, which must each show enough digits to bear out the change between them. */
export function comparedDollars(value: number): string {
  return Math.abs(value) < 10 ? threeDigits(value) : cents(value);
}

/** For a column of single requests, whose digits should line up. */
export function fineDollars(value: number | null): string {
  return value === null ? NOTHING : fractionsOfCents(value);
}

export function axisDollars(value: number): string {
  return Number.isInteger(value) ? wholeDollars(value) : tickOfCents(value);
}

export function percent(value: number | null): string {
  return value === null ? NOTHING : percentage(value);
}

/** A cost that says why it is missing, or that it is only part of the whole. */
export function spend({ costUsd, unpricedRequests }: Figures): string {
  if (costUsd === null) return unpricedRequests > 0 ? "Unknown price" : "Subscription";
  return unpricedRequests > 0 ? `≥ ${dollars(costUsd)}` : dollars(costUsd);
}

export function plural(amount: number, noun: string, nouns = `${noun}s`): string {
  return `${count(amount)} ${amount === 1 ? noun : nouns}`;
}

export function shortDay(iso: string): string {
  return day.format(new Date(iso));
}

/** It names its zone, so that a copied time is never ambiguous. */
export function moment(iso: string | null, timeZone: string): string {
  if (iso === null) return NOTHING;
  const local = clockTimeOf(Date.parse(iso), timeZone);
  const year = local.startsWith(new Date().toISOString().slice(0, 4)) ? "" : ` ${local.slice(0, 4)}`;
  const zone = new Date(iso)
    .toLocaleTimeString("en-US", { timeZone, timeZoneName: "short" })
    .split(/\s/)
    .at(-1);
  return `${shortDay(local.slice(0, 10))}${year}, ${local.slice(11, 16)} ${zone}`;
}

/** Such as "12 min", "1 h 30 min" or "3 days". */
export function duration(ms: number): string {
  const minutes = Math.round(ms / 60_000);
  const hours = Math.floor(minutes / 60);
  if (hours >= 48) return plural(Math.round(hours / 24), "day");
  if (hours === 0) return `${minutes} min`;
  return minutes % 60 === 0 ? `${hours} h` : `${hours} h ${minutes % 60} min`;
}

/** `holdoutShare` and `service_account` become "Holdout share" and "Service account". */
export function words(name: string): string {
  const spaced = name.replace(/(?<=[a-z])(?=[A-Z])|_/g, " ").toLowerCase();
  return spaced.charAt(0).toUpperCase() + spaced.slice(1);
}

export function bytes(value: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(value, 1)) / 10));
  return `${count(Number((value / 1024 ** power).toFixed(1)))} ${["bytes", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

import * as z from "zod";
import { ROLES } from "../../tenancy/principal.ts";

/** Names are shown in terminals, where a control character is a command. */
export const nameField = z
  .string()
  .trim()
  .min(1)
  .max(200)
  .refine((name) => !/\p{Cc}/u.test(name), "must not hold control characters");

export const emailField = z.string().trim().toLowerCase().max(254).check(z.email());
export const roleField = z.enum(ROLES);
export const timeField = z.iso.datetime({ offset: true });

export function timeOf(ms: number): string;
export function timeOf(ms: number | null): string | null;
export function timeOf(ms: number | null): string | null {
  return ms === null ? null : new Date(ms).toISOString();
}

export function dated<Row extends { createdAt: number }>(
  row: Row,
): Omit<Row, "createdAt"> & { createdAt: string } {
  return { ...row, createdAt: timeOf(row.createdAt) };
}

/** Turns the failure of a UNIQUE constraint into the caller's error, and lets others through. */
export function onConflict(refusal: Error): (error: unknown) => never {
  return (error) => {
    throw error instanceof Error && error.message.includes("UNIQUE constraint") ? refusal : error;
  };
}

import * as z from "zod";
import { COMPRESSOR_NAMES } from "../compress/types.ts";
import { limitsSchema } from "../limits/schema.ts";
import { priceOverridesSchema } from "../prices/index.ts";

export const modelsSchema = z
  .array(z.string().min(1).max(200))
  .max(200)
  .nullable()
  .describe("Models that may be called, with * as a wildcard. Null allows all.");

/** What a tenant keeps and uses. Unlike policy, none of it changes what is forwarded. */
export const settingsSchema = z.strictObject({
  storeOriginals: z.boolean().describe("Whether originals are stored for MCP, the API and the dashboard."),
  originalsRetentionDays: z.int().min(1).max(365).describe("Days that a stored original is kept."),
  journalRetentionDays: z.int().min(1).max(30).describe("Idle days after which a journal deletes itself."),
  auditRetentionDays: z.int().min(30).max(3650).describe("Days that the audit log is kept."),
  journalJurisdiction: z.literal("eu").nullable().describe("Where journals are kept; null is anywhere."),
  storageQuotaBytes: z.int().min(0).describe("Most bytes of stored originals."),
  keepWarmDailyUsd: z
    .number()
    .min(0)
    .max(1e9)
    .describe("Most dollars that cache renewals may cost in a day, UTC."),
  prices: priceOverridesSchema,
  memory: z.boolean().describe("Whether the memory tools are offered."),
  learn: z.boolean().describe("Whether rules are learned from failed calls."),
  automaticTags: z.boolean().describe("Whether requests are tagged with their git repository and branch."),
  selfServiceKeys: z
    .strictObject({ ...limitsSchema.shape, models: modelsSchema })
    .partial()
    .nullable()
    .describe("Limits shared by the keys that a signed-on person makes. Null forbids making them."),
  selfServiceKeyLapseDays: z
    .int()
    .min(1)
    .max(365)
    .nullable()
    .describe("Days without a sign-on after which those keys stop, until the next. Null is never."),
});

export type TenantSettings = z.infer<typeof settingsSchema>;

export const DEFAULT_SETTINGS: TenantSettings = {
  storeOriginals: true,
  originalsRetentionDays: 7,
  journalRetentionDays: 30,
  auditRetentionDays: 400,
  journalJurisdiction: null,
  storageQuotaBytes: 1024 ** 3,
  keepWarmDailyUsd: 100,
  prices: {},
  memory: false,
  learn: false,
  automaticTags: true,
  selfServiceKeys: {},
  selfServiceKeyLapseDays: null,
};

/** Reads the `settings` column of `tenants`. */
export function settingsOf(column: string): TenantSettings {
  return { ...DEFAULT_SETTINGS, ...JSON.parse(column) };
}

export const pauseSchema = z.strictObject({
  paused: z.boolean().describe("Make no new views or folds. Earlier ones are still replayed."),
  compressors: z.array(z.enum(COMPRESSOR_NAMES)).max(50).describe("Compressors that make no new views."),
});

export type Pause = z.infer<typeof pauseSchema>;

export const NOT_PAUSED: Pause = { paused: false, compressors: [] };

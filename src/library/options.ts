import * as z from "zod";
import type { Level } from "../compress/types.ts";
import { DEFAULT_POLICY, type Policy, policySchema } from "../planner/policy.ts";

/** The fields of a tenant's policy that mean the same without a gateway. */
const SHARED = {
  disabledCompressors: true,
  protectedTools: true,
  protectedPaths: true,
  folds: true,
  collapse: true,
  collapseTools: true,
  collapseMinRun: true,
  compactAt: true,
  compactKeepTurns: true,
  contextWindow: true,
} as const;

export interface Options extends Partial<Pick<Policy, keyof typeof SHARED>> {
  /** How much a view may leave out. Default: `balanced`. */
  mode?: Level;
  /** Gives the context window and the cache prices that folds are timed by. */
  model?: string;
  /** False for a provider without a prompt cache, where a fold costs nothing. Default: true. */
  cache?: boolean;
}

export const modeSchema = z.enum(["lossless", "balanced", "aggressive"]).default("balanced");

const optionsSchema = policySchema
  .pick(SHARED)
  .partial()
  .extend({ mode: modeSchema, model: z.string().optional(), cache: z.boolean().optional() });

export interface Settings extends Pick<Options, "model" | "cache"> {
  policy: Policy;
}

export function checked<Schema extends z.ZodType>(schema: Schema, options: unknown): z.output<Schema> {
  const result = schema.safeParse(options);
  if (!result.success)
    throw new TypeError(`Trimtab's options are invalid:\n${z.prettifyError(result.error)}`);
  return result.data;
}

export function settingsOf(options: Options): Settings {
  const { model, cache, ...fields } = checked(optionsSchema, options);
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return { model, cache, policy: { ...DEFAULT_POLICY, ...Object.fromEntries(given) } };
}

import * as z from "zod";
import { READ_ONLY_TOOLS } from "../agents/index.ts";
import { COMPRESSOR_NAMES } from "../compress/types.ts";

export const MODES = ["off", "shadow", "lossless", "balanced", "aggressive"] as const;
export type Mode = (typeof MODES)[number];

/** In `collapseTools`, stands for any shell or editor call whose arguments show that it only reads. */
export const READ_ONLY_COMMANDS = "@read-only";

const globs = z.array(z.string().min(1).max(200)).max(200);

/** Every setting that changes what is forwarded. It is flat, so that layers merge field by field. */
export const policySchema = z.strictObject({
  mode: z.enum(MODES).describe("How far new conversations are rewritten."),
  allowModeHeader: z.boolean().describe("Whether x-trimtab-mode may choose a new conversation's mode."),
  holdoutShare: z
    .number()
    .min(0)
    .max(0.9)
    .describe("Share of new conversations left untouched as a control."),
  disabledCompressors: z.array(z.enum(COMPRESSOR_NAMES)).describe("Compressors that are switched off."),
  protectedTools: globs.describe(
    "Tools whose results are never shortened or folded, and that are never deferred (globs).",
  ),
  deferTools: z.boolean().describe("Whether a large catalogue of tools is loaded on demand, when that pays."),
  protectedPaths: globs.describe("Paths whose content is never shortened or folded (globs)."),
  folds: z.boolean().describe("Whether old history is folded when that pays."),
  foldWithoutRetrieval: z.boolean().describe("Whether to fold where the model has no retrieve tool."),
  collapse: z.enum(["off", "priced", "always"]).describe("When runs of reads and searches collapse."),
  collapseTools: globs.describe("Read-only tools whose runs may collapse (globs)."),
  collapseMinRun: z.int().min(2).max(100).describe("The shortest run of calls that collapses."),
  compactAt: z.number().min(0.05).max(1).describe("Share of the context window that starts a compaction."),
  compactKeepTurns: z.int().min(1).max(100).describe("Recent turns that a compaction keeps word for word."),
  contextWindow: z.int().min(1000).nullable().describe("The window in tokens, or null to look it up."),
  summaryModel: z.string().min(1).max(200).nullable().describe("Model that writes summaries, if any."),
  stabilise: z.boolean().describe("Whether to repair the caching of clients that do not manage it."),
  keepWarm: z
    .boolean()
    .describe("Whether to renew the cache while people pause, when that is likely to pay."),
  keepWarmMinutes: z.int().min(5).max(240).describe("The longest that one pause is renewed for."),
  longCache: z.boolean().describe("Whether to buy the one-hour cache for owners whose pauses justify it."),
  retries: z
    .int()
    .min(0)
    .max(5)
    .describe("How often a request that fails at the provider is sent there again."),
  failoverAfterSeconds: z
    .int()
    .min(1)
    .max(600)
    .describe("How long an upstream may take to open a stream before a fallback is tried."),
  brevity: z.boolean().describe("Whether to add one fixed instruction to answer tersely."),
});

export type Policy = z.infer<typeof policySchema>;

export const DEFAULT_POLICY: Policy = {
  mode: "lossless",
  allowModeHeader: true,
  holdoutShare: 0,
  disabledCompressors: [],
  protectedTools: [],
  deferTools: true,
  protectedPaths: [],
  folds: true,
  foldWithoutRetrieval: false,
  collapse: "priced",
  collapseTools: ["read_file", "grep", "glob", "web_search", ...READ_ONLY_TOOLS, READ_ONLY_COMMANDS],
  collapseMinRun: 2,
  compactAt: 0.75,
  compactKeepTurns: 4,
  contextWindow: null,
  summaryModel: null,
  stabilise: true,
  keepWarm: true,
  keepWarmMinutes: 120,
  longCache: false,
  retries: 2,
  failoverAfterSeconds: 90,
  brevity: false,
};

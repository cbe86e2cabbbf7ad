import * as z from "zod";

const MAX_FACT_CHARS = 1000;

export const factSchema = z
  .object({
    id: z.string(),
    project: z.string(),
    text: z.string(),
    ownerId: z.string(),
    savedBy: z.string().describe("The name of the person or app that first saved it."),
    client: z.string().describe("The client that it came from, in that client's own words."),
    savedAt: z.iso.datetime(),
    timesSaved: z.int(),
    expiresAt: z.iso.datetime().nullable(),
    supersededBy: z.string().nullable(),
  })
  .meta({ id: "Fact" });

export type Fact = z.infer<typeof factSchema>;

export const newFactSchema = z.object({
  text: z.string().trim().min(1).max(MAX_FACT_CHARS).describe("One fact that stands alone."),
  supersedes: z.string().max(100).optional().describe("The id of a fact that this one replaces."),
  expiresInDays: z.int().min(1).max(3650).optional().describe("For a fact that will stop being true."),
});

export const querySchema = z.object({
  query: z.string().max(2000).describe("Words that the facts would contain. Empty gives the newest."),
  maxTokens: z
    .int()
    .min(100)
    .max(8000)
    .optional()
    .describe("The most that the answer may cost. Default 800."),
});

import * as z from "zod";
import { COMPRESSOR_NAMES } from "../compress/types.ts";

export const levelSchema = z
  .enum(["lossless", "balanced", "aggressive"])
  .describe("Instead of the policy's mode, where allowModeHeader permits.");

export const shortenedSchema = z.object({
  text: z.string().describe("The view, or the text as it came if nothing shorter was found."),
  ref: z.string().nullable().describe("Names the stored original. Null if none was stored."),
  loss: z.enum(["none", "recoverable"]),
  compressor: z.enum(COMPRESSOR_NAMES).nullable(),
  tokensBefore: z.int(),
  tokensAfter: z.int(),
  notice: z.string().optional().describe("Why less was done than the mode asks for."),
});

export type Shortened = z.infer<typeof shortenedSchema>;

export const shortenedRequestSchema = shortenedSchema
  .pick({ tokensBefore: true, tokensAfter: true, notice: true })
  .extend({
    request: z
      .looseObject({})
      .describe("The body to send to the provider: the caller's own bytes, with the changes spliced in."),
    protocol: z.string(),
    refs: z.array(z.string()).describe("The stored originals that it has views or notes for."),
  });

export type ShortenedRequest = z.infer<typeof shortenedRequestSchema>;

import * as z from "zod";

export const tallySchema = z.object({ conversations: z.int(), affected: z.int() });

export const effectSchema = z.object({
  appliedAt: z.iso.datetime(),
  before: tallySchema,
  after: tallySchema.describe("Conversations that began after the rule was applied."),
  verdict: z.enum(["rarer", "no_clear_change", "too_early"]),
});

export type Tally = z.infer<typeof tallySchema>;
export type Effect = z.infer<typeof effectSchema>;

const SIGNIFICANCE = 0.05;
/** Until the old rate would have brought this many failures, a lack of change means nothing. */
const MIN_EXPECTED = 5;

export function effectOf(appliedAt: number, before: Tally, after: Tally): Effect {
  const expected = (after.conversations * before.affected) / Math.max(1, before.conversations);
  const undecided = Math.max(expected, after.affected) < MIN_EXPECTED ? "too_early" : "no_clear_change";
  const verdict = chanceOfSoFew(before, after) < SIGNIFICANCE ? "rarer" : undecided;
  return { appliedAt: new Date(appliedAt).toISOString(), before, after, verdict };
}

/** Fisher's exact test, one-sided: the chance of no more failures afterwards, had the rule done nothing. */
function chanceOfSoFew(before: Tally, after: Tally): number {
  const all = before.conversations + after.conversations;
  const affected = before.affected + after.affected;
  const logFactorials = [0];
  for (let n = 1; n <= all; n++) logFactorials.push((logFactorials[n - 1] ?? 0) + Math.log(n));
  const logChoose = (n: number, k: number): number =>
    (logFactorials[n] ?? 0) - (logFactorials[k] ?? 0) - (logFactorials[n - k] ?? 0);

  let chance = 0;
  for (let k = Math.max(0, affected - before.conversations); k <= after.affected; k++)
    chance += Math.exp(
      logChoose(after.conversations, k) +
        logChoose(before.conversations, affected - k) -
        logChoose(all, affected),
    );
  return chance;
}

// From sightings to rules. It is pure, so that the gateway and `trimtab learn` judge alike.
import * as z from "zod";
import { Refusal } from "../../refusal.ts";
import { countTokens } from "../../tokens/index.ts";
import { redact } from "../secrets.ts";
import { type Effect, effectOf, effectSchema, type Tally, tallySchema } from "./effect.ts";
import { type Finding, LESSON_KINDS, type Lesson, type Quotes } from "./types.ts";
import { ruleText } from "./wording.ts";

/** Prices relative to one input token, as providers commonly set them. */
const PRICE = { cacheRead: 0.1, cacheWrite: 1.25, output: 5 };
/** Once may be chance. */
const MIN_CONVERSATIONS = 2;
export const MAX_EVIDENCE = 5;
const MAX_RULE_CHARS = 300;

const evidenceSchema = z.object({
  conversation: z.string().describe("The conversation's id, or for local logs its file."),
  client: z.string(),
  at: z.iso.datetime().nullable(),
  failedCall: z.string(),
  error: z.string().describe("Quoted from a tool's result. It is never part of the rule."),
  fix: z.array(z.string()).describe("The calls that led to success. A loop has none."),
});

export const ruleSchema = z
  .object({
    id: z.string(),
    project: z.string(),
    kind: z.enum(LESSON_KINDS),
    text: z.string(),
    status: z
      .enum(["proposed", "approved", "rejected", "withheld"])
      .describe("Withheld rules would not pay."),
    failures: z.int(),
    conversations: z.int().describe("Conversations in which the failure was seen."),
    ofConversations: z.int().describe("All the project's conversations over the same time."),
    wastedTokens: z.int().describe("What the failures cost, in tokens at the input price."),
    ruleTokens: z.int(),
    rentTokens: z
      .int()
      .describe("What the rule would have cost in all those conversations, in the same unit."),
    evidence: z.array(evidenceSchema),
    decidedBy: z.string().nullable(),
    decidedAt: z.iso.datetime().nullable(),
    formerTexts: z.array(z.string()).describe("Wordings once approved, which applying removes from a file."),
    effect: effectSchema.nullable().describe("Whether the failure became rarer, once the rule is applied."),
  })
  .meta({ id: "Rule" });

export type Rule = z.infer<typeof ruleSchema>;

export interface Sighting {
  lesson: Lesson;
  quotes: Quotes;
  conversation: string;
  client: string;
  at: number | undefined;
}

/** All that was seen of one lesson in one project. */
export interface Case {
  id: string;
  project: string;
  /** Some of the sightings, each from another conversation where possible. */
  samples: Sighting[];
  failures: number;
  wastedTokens: number;
  conversations: number;
}

export const decisionSchema = ruleSchema
  .pick({ id: true, project: true, kind: true, text: true, formerTexts: true })
  .extend({
    status: z.enum(["approved", "rejected"]),
    decidedBy: z.string(),
    decidedAt: z.number(),
    /** How common the failure was at the time, kept because the evidence will expire. */
    before: tallySchema,
    appliedAt: z.number().optional(),
  });

export type Decision = z.infer<typeof decisionSchema>;

export interface History {
  cases: Case[];
  decisions: Decision[];
  /** Every conversation of each project, failing or not. */
  traffic: Map<string, { conversations: number; requests: number }>;
  /** For each applied rule, its project's conversations that began after that. */
  since: Map<string, Tally>;
}

/** A failure costs its call as output, both halves as cached input, and one more pass over the context. */
export function wasteOf({ callTokens, resultTokens }: Finding, promptTokens: number): number {
  const written = (callTokens + resultTokens) * PRICE.cacheWrite;
  return Math.round(callTokens * PRICE.output + written + promptTokens * PRICE.cacheRead);
}

/** Every rule that was sighted or decided on, the most worthwhile first. */
export function rulesOf(history: History): Rule[] {
  const cases = new Map(history.cases.map((each) => [each.id, each]));
  const decisions = new Map(history.decisions.map((each) => [each.id, each]));
  return [...new Set([...cases.keys(), ...decisions.keys()])]
    .flatMap((id) => ruleOf(id, cases.get(id), decisions.get(id), history) ?? [])
    .sort(
      (a, b) => b.wastedTokens - b.rentTokens - (a.wastedTokens - a.rentTokens) || (a.id < b.id ? -1 : 1),
    );
}

function ruleOf(
  id: string,
  seen: Case | undefined,
  decision: Decision | undefined,
  history: History,
): Rule | undefined {
  const { samples = [], failures = 0, wastedTokens = 0, conversations = 0 } = seen ?? {};
  const [project, kind] = [decision?.project ?? seen?.project, decision?.kind ?? samples[0]?.lesson.kind];
  if (project === undefined || kind === undefined) return undefined;
  const text = decision?.text ?? ruleText(samples.map((sample) => sample.lesson));

  // A rule is written to the cache once in each conversation, and read on every later request.
  const traffic = history.traffic.get(project) ?? { conversations: 0, requests: 0 };
  const ruleTokens = countTokens(`- ${text}\n`);
  const rereads = Math.max(0, traffic.requests - traffic.conversations);
  const rentTokens = Math.ceil(
    ruleTokens * (traffic.conversations * PRICE.cacheWrite + rereads * PRICE.cacheRead),
  );
  const pays = conversations >= MIN_CONVERSATIONS && wastedTokens > rentTokens;

  return {
    ...{ id, project, kind, text, status: decision?.status ?? (pays ? "proposed" : "withheld") },
    ...{
      failures,
      conversations,
      ofConversations: traffic.conversations,
      wastedTokens,
      ruleTokens,
      rentTokens,
    },
    evidence: samples.slice(0, MAX_EVIDENCE).map(({ conversation, client, at, quotes }) => ({
      ...{ conversation, client, at: at === undefined ? null : new Date(at).toISOString() },
      ...quotes,
    })),
    decidedBy: decision?.decidedBy ?? null,
    decidedAt: decision ? new Date(decision.decidedAt).toISOString() : null,
    formerTexts: decision?.formerTexts ?? [],
    effect: decision ? effectSince(decision, history.since.get(id)) : null,
  };
}

function effectSince({ status, appliedAt, before }: Decision, after: Tally | undefined): Effect | null {
  if (status !== "approved" || appliedAt === undefined) return null;
  return effectOf(appliedAt, before, after ?? { conversations: 0, affected: 0 });
}

export const reviewSchema = z.strictObject({
  status: z.enum(["approved", "rejected"]).optional().describe("Approved, unless this says otherwise."),
  text: z.string().optional().describe("The reviewer's own wording."),
});

export type Review = z.infer<typeof reviewSchema>;

export const reviewableSchema = ruleSchema.pick({
  id: true,
  project: true,
  kind: true,
  text: true,
  conversations: true,
  ofConversations: true,
});

/** A person's verdict on a rule. Rewording an applied rule keeps its baseline; rejecting it does not. */
export function decide(
  rule: z.infer<typeof reviewableSchema>,
  earlier: Decision | undefined,
  { status = "approved", text: edited }: Review,
  decidedBy: string,
): Decision {
  const wording = edited ?? earlier?.text ?? rule.text;
  const text = status === "approved" || edited !== undefined ? checkedText(wording) : wording;
  const wasApproved = earlier?.status === "approved";
  const former = new Set([...(earlier?.formerTexts ?? []), ...(wasApproved ? [earlier.text] : [])]);
  if (status === "approved") former.delete(text);
  const isRunning = status === "approved" && earlier?.appliedAt !== undefined;
  return {
    ...{ id: rule.id, project: rule.project, kind: rule.kind, text, status },
    ...{ formerTexts: [...former].slice(-20), decidedBy, decidedAt: Date.now() },
    before: isRunning
      ? earlier.before
      : { conversations: rule.ofConversations, affected: rule.conversations },
    appliedAt: isRunning ? earlier.appliedAt : undefined,
  };
}

/** A rule is one visible line, which cannot close the block that it is written into. */
export function checkedText(wording: string): string {
  const text = wording.replace(/\s+/g, " ").trim();
  const refuse = (message: string): never => {
    throw new Refusal(400, "invalid_rule", message);
  };
  if (!text || text.length > MAX_RULE_CHARS) refuse(`A rule has 1 to ${MAX_RULE_CHARS} characters.`);
  if (/<!--|-->|[\p{Cc}\p{Bidi_Control}\p{Cs}\u{e0000}-\u{e007f}]/u.test(text))
    refuse("A rule cannot hold an HTML comment or invisible characters.");
  if (redact(text) !== text)
    refuse("That wording seems to hold a secret. Name the variable that holds it instead.");
  return text;
}

import * as z from "zod";
import {
  type Decision,
  decide,
  type Rule,
  reviewSchema,
  ruleSchema,
  rulesOf,
} from "../../memory/learn/rules.ts";
import { decisionStatement, loadHistory } from "../../memory/learn/store.ts";
import { projectSchema } from "../../memory/project.ts";
import { Refusal } from "../../refusal.ts";
import { selectPeople } from "../../tenancy/people.ts";
import type { Principal } from "../../tenancy/principal.ts";
import { ADMINS, type ApiContext, audit, commit, endpoint, notFound, READERS } from "../endpoint.ts";
import { pageOf, pageQuery, pageSchema } from "../http/paging.ts";
import { teamOf, teamQuery } from "./memory.ts";

const withoutEvidence = (rule: Rule): Rule => ({ ...rule, evidence: [] });

/** Evidence quotes colleagues' conversations, and a proposal is made from them, so both are for admins. */
function visibleTo(c: ApiContext, rules: Rule[]): Rule[] {
  if (c.var.caller.role !== "member") return rules;
  return rules
    .filter((rule) => rule.status === "approved" || rule.formerTexts.length > 0)
    .map(withoutEvidence);
}

/** Stores the decision that `change` makes of a rule, and returns the rule as it then stands. */
async function revise(
  c: ApiContext,
  team: Principal,
  id: string,
  action: string,
  change: (rule: Rule, earlier: Decision | undefined) => Decision,
): Promise<Rule> {
  const history = await loadHistory(c.env, team);
  const rule = visibleTo(c, rulesOf(history)).find((each) => each.id === id);
  if (!rule) throw notFound("rule");
  const decision = change(
    rule,
    history.decisions.find((each) => each.id === id),
  );
  const event = {
    tenantId: team.tenantId,
    action,
    target: id,
    detail: { status: decision.status, project: rule.project },
  };
  await commit(c, event, await decisionStatement(c.env, team, decision));
  const revised = rulesOf({ ...history, decisions: [decision] }).find((each) => each.id === id);
  return withoutEvidence(revised ?? rule);
}

export const rules = [
  endpoint("GET /api/rules", {
    summary: "Rules learned from failed calls, the most worthwhile first",
    roles: READERS,
    query: teamQuery.extend({
      ...pageQuery.shape,
      project: projectSchema.optional(),
      id: z.string().max(100).optional().describe("Only this rule."),
      evidence: z
        .stringbool()
        .default(true)
        .describe("False leaves out the evidence, whose reading is audited."),
      status: z
        .enum([...ruleSchema.shape.status.options, "all"])
        .optional()
        .describe("By default, all but withheld."),
    }),
    response: pageSchema(ruleSchema),
    async handle(c, { query: { project, id, evidence, status, limit, cursor, ...asked } }) {
      const team = await teamOf(c, asked);
      const wanted = visibleTo(c, rulesOf(await loadHistory(c.env, team))).filter(
        (rule) =>
          (!project || rule.project === project) &&
          (!id || rule.id === id) &&
          (status ? status === "all" || rule.status === status : rule.status !== "withheld"),
      );
      const page = pageOf(
        wanted.slice(wanted.findIndex((rule) => rule.id === cursor) + 1),
        limit,
        (rule) => rule.id,
      );
      if (!evidence) return { ...page, items: page.items.map(withoutEvidence) };
      const shown = page.items.filter((rule) => rule.evidence.length > 0).map((rule) => rule.id);
      if (shown.length > 0)
        await audit(c, {
          tenantId: team.tenantId,
          action: "evidence.read",
          target: "rules",
          detail: { rules: shown },
        });
      return page;
    },
  }),

  endpoint("PATCH /api/rules/{id}", {
    summary: "Approve, reword or reject a rule",
    roles: ADMINS,
    query: teamQuery,
    body: reviewSchema.refine((body) => body.status ?? body.text !== undefined, "give a status or a text"),
    response: ruleSchema,
    async handle(c, { params, query, body }) {
      const team = await teamOf(c, query);
      const [person] = await selectPeople(c.env, team.tenantId, { id: team.ownerId });
      const reviewer = person?.name ?? c.var.caller.actor;
      return revise(c, team, params.id, "rule.review", (rule, earlier) =>
        decide(rule, earlier, body, reviewer),
      );
    },
  }),

  endpoint("POST /api/rules/{id}/applied", {
    summary: "Record that a rule was written into an instruction file, which starts its after-report",
    roles: READERS,
    query: teamQuery,
    response: ruleSchema,
    handle: async (c, { params, query }) =>
      revise(c, await teamOf(c, query), params.id, "rule.apply", (_, earlier) => {
        if (earlier?.status !== "approved") throw new Refusal(409, "not_approved", "Approve the rule first.");
        return { ...earlier, appliedAt: earlier.appliedAt ?? Date.now() };
      }),
  }),
];

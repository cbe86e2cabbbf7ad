import type { Effect, Tally } from "../../src/memory/learn/effect.ts";
import type { Rule } from "../../src/memory/learn/rules.ts";
import { plain } from "../output.ts";

const EVIDENCE_SHOWN = 3;
const VERDICTS: Record<Effect["verdict"], string> = {
  rarer: "the failure became rarer",
  no_clear_change: "no clear change, so consider rejecting it",
  too_early: "too early to tell",
};

const number = (value: number): string => value.toLocaleString("en");
const share = ({ affected, conversations }: Tally): string =>
  `${number(affected)} of ${number(conversations)}`;

function describeRule(rule: Rule): string {
  const { effect, failures } = rule;
  const seen = share({ affected: rule.conversations, conversations: rule.ofConversations });
  const lines = [
    `${rule.id}  ${rule.status}${rule.decidedBy ? ` by ${rule.decidedBy}` : ""}  (${rule.kind}, project ${rule.project})`,
    `  ${rule.text}`,
    `  ${number(failures)} failure${failures === 1 ? "" : "s"} in ${seen} conversations wasted ${number(rule.wastedTokens)} tokens;` +
      ` the rule's rent over them all is ${number(rule.rentTokens)}.`,
  ];
  if (effect)
    lines.push(
      `  Applied ${effect.appliedAt.slice(0, 10)}: seen in ${share(effect.before)} conversations before,` +
        ` ${share(effect.after)} since: ${VERDICTS[effect.verdict]}.`,
    );
  for (const { conversation, at, failedCall, error, fix } of rule.evidence.slice(0, EVIDENCE_SHOWN))
    lines.push(
      `  In ${conversation}${at ? `, ${at.slice(0, 10)}` : ""}`,
      `    called  ${failedCall}`,
      `    got     > ${error}`,
      ...fix.map((call) => `    then    ${call}`),
    );
  return lines.map(plain).join("\n");
}

/** The rules that are shown, then what was held back and what to do next. */
export function describeRules(shown: Rule[], hidden: number, command: string): string {
  const hasProposals = shown.some((rule) => rule.status === "proposed");
  const closing = [
    !hasProposals && "No new rule would pay its rent.",
    hidden > 0 && `Not shown: ${hidden} rejected, seen only once or not worth the rent. --all shows them.`,
    shown.length > 0 && "Tokens are weighted by price: 1 is an uncached input token.",
    hasProposals &&
      `Review: ${command} --approve ID [--text WORDING], or --reject ID. Then: ${command} --apply`,
  ];
  return [...shown.map(describeRule), closing.filter(Boolean).join("\n")].join("\n\n");
}

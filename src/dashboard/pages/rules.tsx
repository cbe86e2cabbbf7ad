import type { FC } from "hono/jsx";
import type { Rule } from "../../memory/learn/rules.ts";
import { changesIn, type Field } from "../fields.ts";
import { compact, count, moment, plural, words } from "../format.ts";
import type { Page } from "../page.ts";
import { conversationLink } from "../scope.ts";
import { Badge, Card, Empty, Pager, Segments, type Tone, Verbatim } from "../ui/basics.tsx";
import { Actions, Button, Folded, targetOf } from "../ui/form.tsx";
import type { Visit } from "../visit.ts";
import { offNotice } from "./memory.tsx";

const WORDING: Field[] = [{ name: "text", label: "Rule", kind: "prose", required: true }];
const TONES: Record<Rule["status"], Tone> = {
  proposed: "info",
  approved: "good",
  rejected: "bad",
  withheld: "plain",
};
const LISTS = {
  "": "Current",
  proposed: "Proposed",
  approved: "Approved",
  rejected: "Rejected",
  withheld: "Would not pay",
};

export const rules: Page = {
  path: "/rules",
  nav: { group: "Knowledge", label: "Learned rules", roles: ["operator", "admin", "member"] },
  async render(visit) {
    const { status, id } = visit.query;
    const [{ items, nextCursor }, off] = await Promise.all([
      visit.list("GET /api/rules", {
        status: id ? "all" : status,
        id,
        evidence: id !== undefined,
        limit: 20,
      }),
      offNotice(visit, "learn", "Learning from traffic is off"),
    ]);
    return {
      title: "Learned rules",
      intro: (
        <>
          What agents keep getting wrong. <code>trimtab learn --gateway --apply</code> writes approved rules
          to their instructions.
        </>
      ),
      tools: id ? (
        <a class="button" href={visit.here({ id: undefined })}>
          All rules
        </a>
      ) : (
        visit.isAdmin && (
          <Segments visit={visit} name="status" label="Status" current={status ?? ""} options={LISTS} />
        )
      ),
      body: (
        <>
          {off}
          {items.length === 0 && (
            <Card>
              <Empty title="No rules here">
                One is proposed when a failure recurs across conversations, and costs more than a rule would.
              </Empty>
            </Card>
          )}
          {items.map((rule) => (
            <RuleCard visit={visit} rule={rule} />
          ))}
          <Pager visit={visit} next={nextCursor} />
        </>
      ),
    };
  },
  actions: {
    approve: {
      done: "The rule is approved.",
      run: (visit, form) =>
        visit.call("PATCH /api/rules/{id}", {
          id: targetOf(form),
          body: { status: "approved", ...changesIn(form, WORDING) },
        }),
    },
    reject: {
      done: "The rule is rejected.",
      run: (visit, form) =>
        visit.call("PATCH /api/rules/{id}", { id: targetOf(form), body: { status: "rejected" } }),
    },
  },
};

const RuleCard: FC<{ visit: Visit; rule: Rule }> = ({ visit, rule }) => {
  const { status, effect, evidence, decidedBy } = rule;
  const rate = (tally: { affected: number; conversations: number }): string =>
    `${count(tally.affected)} of ${count(tally.conversations)}`;
  return (
    <Card
      title={rule.text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? <code>{piece}</code> : piece))}
      note={
        `Project ${rule.project}: ${plural(rule.failures, "failure")} in ${count(rule.conversations)} of ${plural(rule.ofConversations, "conversation")} wasted ` +
        `${compact(rule.wastedTokens)} tokens. Sending the rule over the same time would have cost ${compact(rule.rentTokens)}.`
      }
      aside={
        <span class="muted">
          <Badge tone={TONES[status]}>{status}</Badge>{" "}
          {decidedBy && `by ${decidedBy}, ${moment(rule.decidedAt, visit.timeZone)}`}
        </span>
      }
    >
      {effect && (
        <p>
          <Badge tone={effect.verdict === "rarer" ? "good" : "plain"}>{words(effect.verdict)}</Badge> It
          failed in {rate(effect.before)} conversations before the rule was applied, and in{" "}
          {rate(effect.after)} since.
        </p>
      )}
      {visit.isAdmin && !visit.query.id && rule.failures > 0 && (
        <p>
          <a href={visit.here({ id: rule.id })}>Read the evidence</a>{" "}
          <span class="muted">It quotes colleagues' conversations, so reading it is audited.</span>
        </p>
      )}
      {evidence.length > 0 && (
        <details open>
          <summary>Evidence from {plural(evidence.length, "failure")}</summary>
          {evidence.map(({ conversation, client, at, failedCall, error, fix }) => (
            <div class="stack">
              <p class="muted">
                <a href={conversationLink(visit, conversation)}>{moment(at, visit.timeZone)}</a> · {client}
              </p>
              <Verbatim
                text={[
                  `Failed: ${failedCall}`,
                  `Error:  ${error}`,
                  ...fix.map((call) => `Worked: ${call}`),
                ].join("\n")}
              />
            </div>
          ))}
        </details>
      )}
      {visit.isAdmin && (
        <>
          <Actions target={rule.id}>
            {status !== "approved" && (
              <Button action="approve" primary>
                Approve
              </Button>
            )}
            {status !== "rejected" && <Button action="reject">Reject</Button>}
          </Actions>
          <Folded
            title="Edit"
            action="approve"
            target={rule.id}
            submit="Save and approve"
            fields={WORDING}
            values={rule}
          />
        </>
      )}
    </Card>
  );
};

import type { Review, Rule } from "../../src/memory/learn/rules.ts";
import { type Client, path } from "../client.ts";

export type Wording = Pick<Rule, "id" | "project" | "text" | "status" | "formerTexts">;

/** Where rules come from, and where decisions on them are kept: local logs, or the gateway. */
export interface RuleSource {
  /** Every rule, with its evidence and figures. */
  survey(): Promise<Rule[]>;
  review(id: string, review: Review): Promise<Wording>;
  /** The approved and rejected rules, the most worthwhile first. */
  decided(): Promise<Wording[]>;
  markApplied(id: string): Promise<unknown>;
}

export function gatewaySource(client: Client): RuleSource {
  async function list(status: string): Promise<Rule[]> {
    const rules: Rule[] = [];
    let cursor: string | undefined;
    do {
      const query = { status, cursor, limit: 1000 };
      const page = await client.json<{ items: Rule[]; nextCursor: string | null }>("GET", "/api/rules", {
        query,
      });
      rules.push(...page.items);
      cursor = page.nextCursor ?? undefined;
    } while (cursor);
    return rules;
  }
  return {
    survey: () => list("all"),
    review: (id, body) => client.json("PATCH", path`/api/rules/${id}`, { body }),
    decided: async () => [...(await list("approved")), ...(await list("rejected"))],
    markApplied: (id) => client.send("POST", path`/api/rules/${id}/applied`),
  };
}

import type { Review, Rule } from "../../src/memory/learn/rules.ts";
import type { Client } from "../client.ts";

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
  const list = (status: string): Promise<Rule[]> => client.all("GET /api/rules", { status });
  return {
    survey: () => list("all"),
    review: (id, body) => client.call("PATCH /api/rules/{id}", { id, body }),
    decided: async () => [...(await list("approved")), ...(await list("rejected"))],
    markApplied: (id) => client.send("POST /api/rules/{id}/applied", { id }),
  };
}

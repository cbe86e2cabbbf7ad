import type { Child } from "hono/jsx";
import type { Visit } from "./visit.ts";

export interface Screen {
  title: string;
  /** One line under the title. */
  intro?: Child;
  /** Controls beside the title. */
  tools?: Child;
  body: Child;
}

/** What a form does when it is posted to its page. */
export interface Action {
  /** Says that it worked. */
  done: string;
  run(visit: Visit, form: URLSearchParams): Promise<unknown>;
}

/** An action may answer with a secret, which is shown once and so cannot wait for a redirect. */
export class Secret {
  readonly text: string;
  /** Shown below it. */
  readonly note: Child;

  constructor(text: string, note?: Child) {
    this.note = note;
    this.text = text;
  }
}

export interface Page {
  /** Below /dashboard/tenants/ID, or for the operator's pages below /dashboard. */
  path: string;
  /** Pages without it are reached from another page. */
  nav?: {
    group: "Savings" | "Knowledge" | "Manage" | "Operator";
    label: string;
    roles?: Visit["me"]["role"][];
  };
  render(visit: Visit): Promise<Screen>;
  actions?: Record<
    string,
    Action & {
      /** Where to go afterwards, if not back: a page of the tenant, or a whole path. */ next?: string;
    }
  >;
}

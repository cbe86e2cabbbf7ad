import type { AgentOptions } from "../../simulator/index.ts";

/** A call, and what the tool prints. */
export interface Action {
  name: string;
  input: object;
  output: string;
  failed?: boolean;
}

/** One reply of the scripted model. Without actions, it ends the person's turn. */
export interface Move {
  text?: string;
  actions?: Action[];
  /** Text that the reply relies on. If the model cannot see it, it pays for a retrieval first. */
  needs?: string;
}

export interface Scene {
  /** Also the name of its key in the dashboard. */
  name: string;
  client: Pick<AgentOptions, "protocol" | "system" | "tools">;
  /** A string is the person speaking, and a number the minutes for which they are away. */
  script: (string | number | Move)[];
}

/** A tool whose arguments are all strings. */
export function toolOf(
  name: string,
  description: string,
  ...fields: string[]
): NonNullable<AgentOptions["tools"]>[number] {
  const properties = Object.fromEntries(fields.map((field) => [field, { type: "string" }]));
  return { name, description, schema: { type: "object", properties } };
}

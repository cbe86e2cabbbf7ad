// What the live checks say to the model. Nothing of the user's is sent.
import type { Tool } from "../../simulator/index.ts";
import { type Dice, orders, times } from "../samples.ts";

export const BRIEF =
  "You are helping to test a gateway. Do exactly what you are asked, and keep every reply to a few words.";

/**
 * Makes a prompt long enough for any provider to cache, and is new on every run, so that no earlier run's
 * cache is read. It goes in a user message, because GPT-6.2 never caches `instructions`.
 */
export function padding(dice: Dice): string {
  const filler = times(270, (n) => `Entry ${n} of this padding is ${dice.hex(6)}, and can be ignored.`);
  return filler.join("\n");
}

export const LIST_ORDERS: Tool = { name: "list_orders", description: "Lists the day's orders." };

export const READ_FILE: Tool = {
  name: "read_file",
  description: "Reads a text file.",
  schema: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
};

export const ASK = {
  list: 'Call list_orders once. Then say only "ready".',
  again: 'Say only "ready" again.',
  retrieve: (id: string): string =>
    `Think about how to find the order ${id}, then call trimtab_retrieve to look it up, and give its customer.`,
  read: 'Read part-1.txt, and then each file that the one before it names. Then say only "ready".',
};

/** A list that gets a view which omits rows, and an order from its middle. */
export function orderList(dice: Dice): { text: string; id: string; customer: string } {
  const all = orders(dice, 200);
  const { id, customer } = all[117] ?? {};
  return { text: JSON.stringify(all, null, 1), id: String(id), customer: String(customer) };
}

const PARTS = 3;

/** Each file names the next, so that the model reads them one by one, which is what a fold collapses. */
export function fileChain(dice: Dice): () => string {
  let part = 0;
  return () => {
    const lines = times(30, (n) => `export const rate${part}x${n} = lookUp("${dice.hex(8)}");`);
    const next = ++part < PARTS ? `Read part-${part + 1}.txt next.` : "This is the last file.";
    return `// ${next}\n${lines.join("\n")}`;
  };
}

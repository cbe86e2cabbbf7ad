import { Dice, orders, serviceLog, timestamp } from "../samples.ts";
import { type Scene, toolOf } from "./scene.ts";

/** Logs and JSON, where views do best, with a question that only the original can answer. */
export function onCall(): Scene {
  const dice = new Dice("on call");
  const rows = orders(dice, 60);
  const stuck = { ...rows[22], status: "payment_failed" };
  const failure = `ERROR payments charge for ${rows[22]?.id} failed: connection pool exhausted (20 of 20 in use)`;
  const log = serviceLog(dice, 150).with(96, `${timestamp(96)} ${failure}`);
  const [, took, trace] = / in (\d+ms) trace=(\w+)/.exec(log.slice(70).join("\n")) ?? [];
  return {
    name: "on-call assistant",
    client: {
      protocol: "chat",
      system: "You help the engineer on call. Look before you answer, and change nothing.",
      tools: [
        toolOf("get_logs", "Returns a service's recent log.", "service"),
        toolOf("list_orders", "Lists recent orders.", "since"),
      ],
    },
    script: [
      "A customer says that checkout failed just after 09:30. What happened?",
      { actions: [{ name: "get_logs", input: { service: "checkout" }, output: log.join("\n") }] },
      {
        needs: "connection pool exhausted",
        actions: [
          { name: "list_orders", input: { since: "09:30" }, output: JSON.stringify(rows.with(22, stuck)) },
        ],
      },
      {
        needs: "payment_failed",
        text: "One charge failed because the payments pool was exhausted. No other order was affected.",
      },
      `Was the request with trace ${trace} slow as well?`,
      { needs: `${took} trace=${trace}`, text: `No, it took ${took}.` },
    ],
  };
}

/** Nothing to compress, so the retrieve tool's definition is pure cost. */
export function quickQuestion(): Scene {
  const output =
    '{"order":"ord_51c0e2","carrier":"DHL","status":"out for delivery","eta":"today, 14:00-16:00"}';
  return {
    name: "support bot",
    client: {
      protocol: "responses",
      system: "You answer customers' questions about their orders, briefly.",
      tools: [toolOf("track_parcel", "Returns where an order's parcel is.", "order")],
    },
    script: [
      "Where is my order ord_51c0e2?",
      { actions: [{ name: "track_parcel", input: { order: "ord_51c0e2" }, output }] },
      {
        needs: "out for delivery",
        text: "It is out for delivery with DHL, and should arrive between 14:00 and 16:00 today.",
      },
    ],
  };
}

/** A request for a newcomer to send by hand. */
export function sampleRequest(model: string): object {
  const log = serviceLog(new Dice("sample"), 200).with(
    131,
    `${timestamp(131)} ERROR db deadlock detected on table orders`,
  );
  return {
    model,
    max_tokens: 1024,
    tools: [{ name: "get_logs", input_schema: { type: "object" } }],
    messages: [
      { role: "user", content: "Is anything wrong with checkout?" },
      { role: "assistant", content: [{ type: "tool_use", id: "toolu_1", name: "get_logs", input: {} }] },
      { role: "user", content: [{ type: "tool_result", tool_use_id: "toolu_1", content: log.join("\n") }] },
    ],
  };
}

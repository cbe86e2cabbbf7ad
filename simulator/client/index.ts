import { createParser } from "eventsource-parser";
import type { ProtocolName, WireEvent } from "../shape.ts";
import { anthropic } from "./anthropic.ts";
import { chat } from "./chat.ts";
import type { Client } from "./client.ts";
import { responses } from "./responses.ts";

export const CLIENTS: Record<ProtocolName, Client> = { anthropic, chat, responses };

export function readEvents(text: string): WireEvent[] {
  const events: WireEvent[] = [];
  createParser({
    onEvent: ({ event, data }) =>
      events.push({ name: event, data: data === "[DONE]" ? data : JSON.parse(data) }),
  }).feed(text);
  return events;
}

import { CONTENT_TYPES, type Framing, writeEvents } from "./framing.ts";
import { Rejection } from "./rejection.ts";
import type { Fault } from "./script.ts";
import type { WireEvent } from "./shape.ts";
import type { Wire } from "./wire/wire.ts";

/** A response, ready for a socket or a `Response`. A stream has one chunk per event. */
export interface Outgoing {
  status: number;
  headers: Record<string, string>;
  chunks: Buffer[];
}

export function json(status: number, body: unknown, headers: Record<string, string> = {}): Outgoing {
  const text = typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body);
  return { status, headers: { "content-type": "application/json", ...headers }, chunks: [Buffer.from(text)] };
}

export function stream(events: WireEvent[], framing: Framing): Outgoing {
  return {
    status: 200,
    headers: { "content-type": CONTENT_TYPES[framing] },
    chunks: writeEvents(events, framing),
  };
}

/** The response of a fault that takes the place of an answer, so that nothing is billed or cached. */
export function insteadOfAnswer(fault: Fault | undefined, wire: Wire): Outgoing | undefined {
  switch (fault?.type) {
    case "status": {
      const rejection = new Rejection("injected", `Simulated failure ${fault.status}`, fault.status);
      return json(fault.status, fault.body ?? wire.error(rejection), fault.headers);
    }
    case "redirect":
      return { status: fault.status ?? 307, headers: { location: fault.location }, chunks: [] };
    case "html": {
      const status = fault.status ?? 502;
      const page = `<!DOCTYPE html>\n<html><head><title>Error ${status}</title></head><body><h1>Error ${status}</h1></body></html>`;
      return json(status, page, { "content-type": "text/html" });
    }
    default:
      return undefined;
  }
}

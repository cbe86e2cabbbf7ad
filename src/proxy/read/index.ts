import { Json } from "../../json/node.ts";
import { type Recognised, recognise } from "../../protocols/recognise.ts";
import type { Admitted } from "../admit.ts";
import { readBody } from "./body.ts";
import { type Client, clientOf } from "./client.ts";
import type { HeapReservation } from "./heap.ts";

/** A request whose body has been read, with its turns, calls and results located. */
export interface Parsed extends Admitted, Readonly<Recognised> {
  readonly client: Client;
  readonly heap: HeapReservation;
}

export async function read(request: Request, admitted: Admitted, heap: HeapReservation): Promise<Parsed> {
  const client = clientOf(request, admitted);
  const { tenantId } = admitted.principal;
  const root = Json.parse(await readBody(request, (...claim) => heap.resize(tenantId, ...claim)));
  // The scanner's index has a number for each id.
  heap.add(root.nextId * Uint32Array.BYTES_PER_ELEMENT);
  const headers = new Headers(admitted.headers);
  headers.delete("content-encoding");
  return {
    ...admitted,
    ...recognise(admitted.route.protocols, root, admitted.pathname),
    headers,
    client,
    heap,
  };
}

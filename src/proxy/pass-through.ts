// Model lists, files and other paths that are neither rewritten nor metered.
import { send } from "../upstreams/send.ts";
import type { Admitted } from "./admit.ts";
import { headersForClient } from "./headers.ts";

export const isPassedThrough = ({ route }: Admitted): boolean =>
  route.kind === "models" || route.kind === "other";

export async function passThrough({ method, body, signal }: Request, admitted: Admitted): Promise<Response> {
  const { path, headers, destinations } = admitted;
  const answer = await send(destinations[0], { method, path, headers, body, signal });
  return new Response(answer.body, { status: answer.status, headers: headersForClient(answer.headers) });
}

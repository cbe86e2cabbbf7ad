import * as z from "zod";

const SESSION_HEADER = "mcp-session-id";
const info = z.object({ name: z.string() }).optional();
const messageSchema = z.object({
  method: z.string(),
  params: z.object({
    clientInfo: info,
    _meta: z.object({ "io.modelcontextprotocol/clientInfo": info }).optional(),
  }),
});

/** The calling client's name for itself, reduced to characters that are safe in a header and a prompt. */
export function clientNameOf({ headers }: Request, message: unknown): string {
  const params = messageSchema.safeParse(message).data?.params;
  const name =
    (params?.clientInfo ?? params?._meta?.["io.modelcontextprotocol/clientInfo"])?.name ??
    headers.get(SESSION_HEADER)?.split(":")[1] ??
    headers.get("user-agent")?.split("/")[0];
  return name?.replace(/[^\w.]+/g, "-").slice(0, 40) || "mcp";
}

/**
 * Before the 2026 revision a client names itself only in `initialize`, and we keep no sessions. But it
 * repeats whatever session id it is given, so the name travels in that.
 */
export function withSession(response: Response, message: unknown, client: string): Response {
  if (!response.ok || messageSchema.safeParse(message).data?.method !== "initialize") return response;
  const named = new Response(response.body, response);
  named.headers.set(SESSION_HEADER, `${crypto.randomUUID()}:${client}`);
  return named;
}

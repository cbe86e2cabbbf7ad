import * as z from "zod";
import { causeOf, log } from "../../log.ts";
import { Refusal } from "../../refusal.ts";

export const errorSchema = z
  .object({ error: z.object({ code: z.string(), message: z.string() }) })
  .meta({ id: "Error" });

export type ErrorBody = z.infer<typeof errorSchema>;

function unexpected(error: unknown): Refusal {
  const reference = crypto.randomUUID();
  log("error", "api_failed", { reference, cause: causeOf(error) });
  const message = `The gateway could not finish this call. Try again; its log has the cause under ${reference}.`;
  return new Refusal(500, "internal_error", message);
}

/** The API's one error shape. */
export function errorResponse(error: unknown): Response {
  const { status, code, message, retryAfterSeconds } = error instanceof Refusal ? error : unexpected(error);
  const headers = new Headers();
  if (retryAfterSeconds !== undefined) headers.set("retry-after", String(retryAfterSeconds));
  if (status === 401) headers.set("www-authenticate", "Bearer");
  return Response.json({ error: { code, message } }, { status, headers });
}

// A title is the start of someone's message, so it follows the rules for content and not those for figures.
import * as z from "zod";
import { type Conversation, conversationSchema } from "../../metering/reports/conversations.ts";
import { titlesOf } from "../../metering/reports/search.ts";
import { selectAudit } from "../../tenancy/audit.ts";
import type { Cipher } from "../../tenancy/cipher.ts";
import { principalFor } from "../../tenancy/principal.ts";
import { type ApiContext, audit } from "../endpoint.ts";

/** Every list shows titles, so a record for each list would bury the rest of the audit log. */
const AUDIT_EVERY_MS = 3_600_000;

export const titledSchema = conversationSchema.extend({
  title: z
    .string()
    .nullable()
    .describe("The start of the first message. Null for a viewer, and once the journal has expired."),
});

/** `target` is the conversation or session that was opened. A list has none. */
type Scope = { tenantId: string; ownerId?: string; target?: string };

/** The cipher that opens the titles in a scope, if the caller may read them. Reading colleagues' is audited. */
export async function titleCipherFor(
  c: ApiContext,
  { tenantId, ownerId, target }: Scope,
): Promise<Cipher | undefined> {
  const { principal, role, actor } = c.var.caller;
  if (role === "viewer") return undefined;
  const { cipher, settings } = principal ?? (await principalFor(c.env, tenantId));
  if (!settings.storeOriginals) return undefined;
  if (principal && ownerId === principal.ownerId) return cipher;
  const action = "titles.read";
  const [last] = target ? [] : await selectAudit(c.env, { tenantId, actor, action, target: tenantId }, 1);
  if (!last || Date.now() - last.at > AUDIT_EVERY_MS)
    await audit(c, { tenantId, action, target: target ?? tenantId, detail: target ? { ownerId } : {} });
  return cipher;
}

export async function withTitles(
  c: ApiContext,
  { tenantId, target }: Scope,
  conversations: Conversation[],
): Promise<z.infer<typeof titledSchema>[]> {
  if (conversations.length === 0) return [];
  const [ownerId, ...others] = new Set(conversations.map((each) => each.ownerId));
  const cipher = await titleCipherFor(c, {
    tenantId,
    target,
    ownerId: others.length > 0 ? undefined : ownerId,
  });
  const ids = conversations.map(({ id }) => id);
  const titles = cipher && (await titlesOf(c.env.DB, tenantId, cipher, ids));
  return conversations.map((each) => ({ ...each, title: titles?.get(each.id) ?? null }));
}

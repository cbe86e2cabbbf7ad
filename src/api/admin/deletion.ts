import * as z from "zod";
import { attemptErasure, bookErasure, erase } from "../../erasure.ts";
import { findConversation } from "../../metering/reports/conversations.ts";
import type { AuditEvent } from "../../tenancy/audit.ts";
import { forgetKeys } from "../../tenancy/authenticate.ts";
import type { Scope } from "../../tenancy/deleting.ts";
import { deletePerson } from "../../tenancy/people.ts";
import { deleteTenant, findTenant } from "../../tenancy/tenants.ts";
import {
  ADMINS,
  type ApiContext,
  audit,
  commit,
  endpoint,
  notFound,
  OPERATOR,
  READERS,
  scopeOf,
  scopeQuery,
} from "../endpoint.ts";
import { findPerson } from "./people.ts";

const response = z.object({
  erased: z
    .boolean()
    .describe("False if some content is left, which cron goes on erasing. Access has ended either way."),
});

/** Access ends in one transaction, before the slower work of erasing content begins. */
async function remove(
  c: ApiContext,
  scope: Scope,
  event: AuditEvent,
  row: D1PreparedStatement,
): Promise<z.infer<typeof response>> {
  await commit(c, event, row, bookErasure(c.env, scope));
  forgetKeys(
    ({ tenantId, ownerId }) => tenantId === scope.tenantId && ownerId === (scope.ownerId ?? ownerId),
  );
  return { erased: await attemptErasure(c.env, scope) };
}

export const deletion = [
  endpoint("DELETE /api/tenants/{tenantId}", {
    summary: "Delete a tenant with its keys, content and figures",
    roles: OPERATOR,
    response,
    async handle(c, { params: { tenantId } }) {
      const { name } = await findTenant(c.env, tenantId);
      const event = { tenantId, action: "tenant.delete", target: tenantId, detail: { name } };
      return remove(c, { tenantId }, event, deleteTenant(c.env, tenantId));
    },
  }),
  endpoint("DELETE /api/tenants/{tenantId}/people/{ownerId}", {
    summary: "Remove a person or app with all their keys and content",
    roles: ADMINS,
    response,
    async handle(c, { params: { tenantId, ownerId } }) {
      const { name } = await findPerson(c.env, { tenantId, ownerId });
      const event = { tenantId, action: "person.delete", target: ownerId, detail: { name } };
      return remove(c, { tenantId, ownerId }, event, deletePerson(c.env, ownerId));
    },
  }),
  endpoint("DELETE /api/conversations/{conversationId}", {
    summary: "Delete a conversation's originals, journal, memory and requests",
    roles: READERS,
    query: scopeQuery,
    async handle(c, { params: { conversationId }, query }) {
      const scope = scopeOf(c, query);
      const { ownerId } = (await findConversation(c.env.DB, scope, conversationId)) ?? {};
      if (ownerId === undefined) throw notFound("conversation");
      const { tenantId } = scope;
      await audit(c, {
        tenantId,
        action: "conversation.delete",
        target: conversationId,
        detail: { ownerId },
      });
      await erase(c.env, { tenantId, ownerId, conversationId });
    },
  }),
];

import * as z from "zod";
import { attemptErasure, bookErasure, erase } from "../../erasure.ts";
import { findConversation } from "../../metering/reports/conversations.ts";
import { markDeleted } from "../../originals/deleted.ts";
import type { AuditEvent } from "../../tenancy/audit.ts";
import { forgetKeys } from "../../tenancy/authenticate.ts";
import type { Scope } from "../../tenancy/deleting.ts";
import { deletePerson } from "../../tenancy/people.ts";
import { deleteTenant, findTenant } from "../../tenancy/tenants.ts";
import {
  ADMINS,
  type ApiContext,
  commit,
  endpoint,
  notFound,
  OPERATOR,
  READERS,
  scopeOf,
  scopeQuery,
} from "../endpoint.ts";
import { keepAnAdmin } from "./last-admin.ts";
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
      await keepAnAdmin(c, { ownerId });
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
      const deleted = { tenantId, ownerId, conversationId };
      const event = { tenantId, action: "conversation.delete", target: conversationId, detail: { ownerId } };
      // From here on, this record in the audit log keeps a request that is still running from bringing it back.
      await commit(c, event, markDeleted(c.env, deleted));
      await erase(c.env, deleted);
    },
  }),
];

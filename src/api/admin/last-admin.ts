import { Refusal } from "../../refusal.ts";
import { usesAccess } from "../../tenancy/access.ts";
import { selectKeys, statusOf } from "../../tenancy/keys.ts";
import { selectPeople } from "../../tenancy/people.ts";
import type { ApiContext } from "../endpoint.ts";

/** Refuses to take the admin role from a key or a person if nobody else has it. The operator can always undo that, so may. */
export async function keepAnAdmin(
  c: ApiContext,
  losing: { keyId: string } | { ownerId: string },
): Promise<void> {
  const { principal } = c.var.caller;
  if (principal?.role !== "admin") return;
  const [keyId, ownerId] = "keyId" in losing ? [losing.keyId] : [undefined, losing.ownerId];
  const keys = await selectKeys(c.env, principal.tenantId, {});
  // A key that has been rotated is about to stop working.

  const others = keys.filter((key) => key.id !== keyId && key.ownerId !== ownerId && !key.replacedBy);
  if (keyId && keys.find(({ id }) => id === keyId)?.role !== "admin") return;
  if (others.some((key) => key.role === "admin" && statusOf(key) === "active")) return;
  const people = usesAccess(c.env) ? await selectPeople(c.env, principal.tenantId, {}) : [];
  if (people.some(({ id, role, email }) => id !== ownerId && role === "admin" && email)) return;
  const message =
    "That would leave this tenant without an admin. Make another admin first, or rotate a key that has leaked.";
  throw new Refusal(409, "last_admin", message);
}

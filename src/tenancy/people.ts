import type { Env } from "../env.ts";
import { newId } from "./ids.ts";
import { ROLES, type Role } from "./principal.ts";
import { deleteRow, insertRow, type Range, selectWhere, updateRow } from "./rows.ts";

/** A person or app. Its id is the `ownerId` of its keys, originals, journals and figures. */
export interface Person {
  id: string;
  name: string;
  email: string | null;
  role: Role;
  createdAt: number;
}

export function newPerson(name: string, role: Role, email: string | null = null): Person {
  return { id: newId("own"), name, email, role, createdAt: Date.now() };
}

export function insertPerson(
  env: Env,
  tenantId: string,
  { createdAt, ...person }: Person,
): D1PreparedStatement {
  return insertRow(env, "people", { ...person, tenant_id: tenantId, created_at: createdAt });
}

export function selectPeople(
  env: Env,
  tenantId: string,
  { id, email, after, limit }: Range & { email?: string },
): Promise<Person[]> {
  const conditions = { "tenant_id = ?": tenantId, "id = ?": id, "email = ?": email, "id > ?": after };
  return selectWhere(env, "SELECT id, name, email, role, created_at AS createdAt FROM people", conditions, {
    limit,
  });
}

/** Lowering a person's role lowers their keys too. */
export function updatePerson(
  env: Env,
  id: string,
  changes: Partial<Pick<Person, "name" | "email" | "role">>,
): D1PreparedStatement[] {
  const { role = "admin" } = changes;
  const lower = "UPDATE keys SET role = ? WHERE owner_id = ? AND role IN (SELECT value FROM json_each(?))";
  const higherRoles = JSON.stringify(ROLES.slice(0, ROLES.indexOf(role)));
  return [updateRow(env, "people", id, changes), env.DB.prepare(lower).bind(role, id, higherRoles)];
}

export const deletePerson = (env: Env, id: string): D1PreparedStatement => deleteRow(env, "people", id);

const SIGN_ON_PRECISION_MS = 3_600_000;

/** Keys that a person made for themselves can lapse when this grows old. */
export async function noteSignOn(env: Env, id: string, lastAt: number | null): Promise<void> {
  const now = Date.now();
  if (now - (lastAt ?? 0) > SIGN_ON_PRECISION_MS)
    await updateRow(env, "people", id, { signed_on_at: now }).run();
}

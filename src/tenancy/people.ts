import type { Env } from "../env.ts";
import { newId } from "./ids.ts";
import type { Role } from "./principal.ts";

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

export function insertPerson(env: Env, tenantId: string, person: Person): D1PreparedStatement {
  return env.DB.prepare(
    "INSERT INTO people (id, tenant_id, name, email, role, created_at) VALUES (?, ?, ?, ?, ?, ?)",
  ).bind(person.id, tenantId, person.name, person.email, person.role, person.createdAt);
}

export async function selectPeople(
  env: Env,
  tenantId: string,
  clause: string,
  ...values: unknown[]
): Promise<Person[]> {
  const { results } = await env.DB.prepare(
    `SELECT id, name, email, role, created_at AS createdAt FROM people WHERE tenant_id = ? AND ${clause}`,
  )
    .bind(tenantId, ...values)
    .all<Person>();
  return results;
}

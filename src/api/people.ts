import * as z from "zod";
import type { Env } from "../env.ts";
import { Refusal } from "../refusal.ts";
import { insertPerson, newPerson, type Person, selectPeople } from "../tenancy/people.ts";
import { ROLES } from "../tenancy/principal.ts";
import { ADMINS, commit, EVERYONE, endpoint, notFound, scopeOf } from "./app.ts";
import { emailField, nameField, onConflict, roleField, timeField, timeOf } from "./fields.ts";
import { pageOf, pageQuery, pageSchema } from "./paging.ts";

const fields = z.strictObject({
  name: nameField,
  email: emailField.nullable().describe("The address that signs on as this person."),
  role: roleField.describe("Their role after sign-on. Lowering it lowers their keys too."),
});

export const personSchema = z
  .object({ id: z.string(), ...fields.shape, createdAt: timeField })
  .meta({ id: "Person" });

function describe(person: Person): z.infer<typeof personSchema> {
  return { ...person, createdAt: timeOf(person.createdAt) };
}

export async function findPerson(env: Env, path: { tenantId: string; ownerId: string }): Promise<Person> {
  const [person] = await selectPeople(env, path.tenantId, "id = ?", path.ownerId);
  if (!person) throw notFound("person or app");
  return person;
}

const emailTaken = onConflict(
  new Refusal(409, "person_exists", "Someone in this tenant already has that address."),
);

const all = "/api/tenants/{tenantId}/people";

export const people = [
  endpoint(
    {
      method: "post",
      path: all,
      summary: "Add a person or app",
      roles: ADMINS,
      body: fields.partial({ email: true, role: true }),
      response: personSchema,
      status: 201,
    },
    async (c, { params: { tenantId }, body }) => {
      const person = newPerson(body.name, body.role ?? "member", body.email);
      const event = { tenantId, action: "person.create", target: person.id, detail: body };
      await commit(c, event, insertPerson(c.env, tenantId, person)).catch(emailTaken);
      return describe(person);
    },
  ),
  endpoint(
    {
      method: "get",
      path: all,
      summary: "List people and apps; a member sees only themselves",
      roles: EVERYONE,
      query: pageQuery,
      response: pageSchema(personSchema),
    },
    async (c, { params, query: { cursor = "", limit } }) => {
      const { tenantId, ownerId = null } = scopeOf(c, params);
      const clause = "id = coalesce(?, id) AND id > ? ORDER BY id LIMIT ?";
      const found = await selectPeople(c.env, tenantId, clause, ownerId, cursor, limit + 1);
      return pageOf(found.map(describe), limit, ({ id }) => id);
    },
  ),
  endpoint(
    {
      method: "patch",
      path: `${all}/{ownerId}`,
      summary: "Change a person's name, address or role",
      roles: ADMINS,
      body: fields.partial(),
      response: personSchema,
    },
    async (c, { params, body }) => {
      const person = { ...(await findPerson(c.env, params)), ...body };
      const { id, name, email, role } = person;
      const higherRoles = body.role ? ROLES.slice(0, ROLES.indexOf(role)) : [];
      await commit(
        c,
        { tenantId: params.tenantId, action: "person.update", target: id, detail: body },
        c.env.DB.prepare("UPDATE people SET name = ?, email = ?, role = ? WHERE id = ?").bind(
          name,
          email,
          role,
          id,
        ),
        c.env.DB.prepare(
          "UPDATE keys SET role = ? WHERE owner_id = ? AND role IN (SELECT value FROM json_each(?))",
        ).bind(role, id, JSON.stringify(higherRoles)),
      ).catch(emailTaken);
      return describe(person);
    },
  ),
];

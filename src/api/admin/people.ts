import * as z from "zod";
import type { Env } from "../../env.ts";
import { Refusal } from "../../refusal.ts";
import { insertPerson, newPerson, type Person, selectPeople, updatePerson } from "../../tenancy/people.ts";
import { ADMINS, commit, EVERYONE, endpoint, notFound, scopeOf } from "../endpoint.ts";
import { dated, emailField, nameField, onConflict, roleField, timeField } from "../http/fields.ts";
import { pageById, pageQuery, pageSchema } from "../http/paging.ts";
import { keepAnAdmin } from "./last-admin.ts";

const fields = z.strictObject({
  name: nameField,
  email: emailField.nullable().describe("The address that signs on as this person."),
  role: roleField.describe("Their role after sign-on. Lowering it lowers their keys too."),
});

const personSchema = z
  .object({ id: z.string(), ...fields.shape, createdAt: timeField })
  .meta({ id: "Person" });

export async function findPerson(env: Env, path: { tenantId: string; ownerId: string }): Promise<Person> {
  const [person] = await selectPeople(env, path.tenantId, { id: path.ownerId });
  if (!person) throw notFound("person or app");
  return person;
}

const emailTaken = onConflict(
  new Refusal(409, "person_exists", "Someone in this tenant already has that address."),
);

export const people = [
  endpoint("POST /api/tenants/{tenantId}/people", {
    summary: "Add a person or app",
    roles: ADMINS,
    body: fields.partial({ email: true, role: true }),
    response: personSchema,
    status: 201,
    async handle(c, { params: { tenantId }, body }) {
      const person = newPerson(body.name, body.role ?? "member", body.email);
      const event = { tenantId, action: "person.create", target: person.id, detail: body };
      await commit(c, event, insertPerson(c.env, tenantId, person)).catch(emailTaken);
      return dated(person);
    },
  }),
  endpoint("GET /api/tenants/{tenantId}/people", {
    summary: "List people and apps; a member sees only themselves",
    roles: EVERYONE,
    query: pageQuery,
    response: pageSchema(personSchema),
    handle: (c, { params, query }) =>
      pageById(query, async (range) =>
        (await selectPeople(c.env, params.tenantId, { ...range, id: scopeOf(c, params).ownerId })).map(dated),
      ),
  }),
  endpoint("PATCH /api/tenants/{tenantId}/people/{ownerId}", {
    summary: "Change a person's name, address or role",
    roles: ADMINS,
    body: fields.partial(),
    response: personSchema,
    async handle(c, { params, body }) {
      const person = { ...(await findPerson(c.env, params)), ...body };
      if (body.role && body.role !== "admin") await keepAnAdmin(c, { ownerId: person.id });
      const event = { tenantId: params.tenantId, action: "person.update", target: person.id, detail: body };
      await commit(c, event, ...updatePerson(c.env, person.id, body)).catch(emailTaken);
      return dated(person);
    },
  }),
];

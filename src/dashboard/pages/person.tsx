import { Refusal } from "../../refusal.ts";
import { ROLES, type Role } from "../../tenancy/principal.ts";
import { changesIn, type Field, NAME } from "../fields.ts";
import type { Page } from "../page.ts";
import { Card } from "../ui/basics.tsx";
import { Form } from "../ui/form.tsx";
import { type Key, KeyTable, type Person } from "../ui/keys.tsx";

const FIELDS: Field[] = [
  NAME,
  {
    name: "email",
    label: "E-mail",
    kind: "email",
    nullable: true,
    help: "The address that signs on as this person.",
  },
  {
    name: "role",
    label: "Role",
    kind: "choice",
    options: ROLES,
    help: "Lowering it lowers all their keys. Raising it applies to single sign-on: a key is raised on its own page.",
  },
];

/** The most that a person can do, by signing on or with any working key. */
export function roleInForce({ id, email, role }: Person, keys: Key[]): Role {
  const held = keys.filter((key) => key.ownerId === id && key.status === "active").map((key) => key.role);
  return ROLES.find((each) => held.includes(each) || (email !== null && each === role)) ?? role;
}

export const person: Page = {
  path: "/keys/people/:ownerId",
  async render(visit) {
    const { ownerId } = visit.params;
    const [people, keys] = await Promise.all([
      visit.all("GET /api/tenants/{tenantId}/people"),
      visit.all("GET /api/tenants/{tenantId}/keys", { ownerId }),
    ]);
    const found = people.find(({ id }) => id === ownerId);
    if (!found)
      throw new Refusal(404, "not_found", "There is no such person or app. They may have been removed.");
    return {
      title: found.name,
      intro: <a href={visit.link("", { ownerId })}>See their usage</a>,
      body: (
        <>
          <Card title="Details">
            <Form
              action="update-person"
              submit="Save"
              fields={FIELDS}
              values={{ ...found, role: roleInForce(found, keys) }}
              readOnly={!visit.isAdmin}
            />
          </Card>
          <Card title="Keys">
            <KeyTable
              visit={visit}
              keys={keys.filter((key) => key.ownerId === ownerId)}
              people={people}
              empty="No keys"
            />
          </Card>
        </>
      ),
    };
  },
  actions: {
    "update-person": {
      done: "Their details are saved.",
      run: (visit, form) =>
        visit.call("PATCH /api/tenants/{tenantId}/people/{ownerId}", { body: changesIn(form, FIELDS) }),
    },
  },
};

import { dayOf } from "../../days.ts";
import { limitsSchema } from "../../limits/schema.ts";
import { tagsSchema } from "../../tenancy/tags.ts";
import { type Field, fieldsOf, NAME, valuesIn } from "../fields.ts";
import { dollars, moment, spend } from "../format.ts";
import { type Page, Secret } from "../page.ts";
import { Card, Named, Table } from "../ui/basics.tsx";
import { Actions, Button, Folded, targetOf } from "../ui/form.tsx";
import { KeyTable, keyLink } from "../ui/keys.tsx";
import { path, type Visit } from "../visit.ts";
import { roleInForce } from "./person.tsx";

const EXPIRY: Field = {
  name: "expiresAt",
  label: "Last day",
  kind: "date",
  nullable: true,
  help: "It works until the end of this day, UTC. Blank never expires.",
};

export const KEY_FIELDS: Field[] = [
  NAME,
  {
    name: "role",
    label: "Role",
    kind: "choice",
    options: ["member", "admin", "viewer"],
    help: "A member sees only their own conversations. A viewer sees figures and sends nothing.",
  },
  EXPIRY,
  ...fieldsOf(limitsSchema),
  { name: "tags", label: "Tags", kind: "tags", help: tagsSchema.description },
  {
    name: "models",
    label: "Models",
    kind: "lines",
    nullable: true,
    help: "With * as a wildcard. Blank allows all.",
  },
];

const OWNER: Field = {
  name: "email",
  label: "Owner's e-mail",
  kind: "email",
  help: "Joins the key to a person. Leave it blank for an app.",
};

/** People who make their own keys choose only what the API lets them. */
const newKeyFields = (visit: Visit): Field[] =>
  visit.isAdmin ? KEY_FIELDS.toSpliced(1, 0, OWNER) : [NAME, EXPIRY];

export const keys: Page = {
  path: "/keys",
  nav: { group: "Manage", label: "Keys" },
  async render(visit) {
    const thisMonth = { from: `${dayOf(Date.now()).slice(0, 7)}-01` };
    const [all, people, usage] = await Promise.all([
      visit.all("GET /api/tenants/{tenantId}/keys"),
      visit.all("GET /api/tenants/{tenantId}/people"),
      visit.isAdmin ? visit.all("GET /api/usage/groups", { ...thisMonth, by: "owner" }) : [],
    ]);
    const spends = new Map(usage.map((group) => [group.id, spend(group)]));
    return {
      title: "Keys",
      intro: visit.isAdmin ? "One for each person and app, so that spend has a name." : "Your own keys.",
      body: (
        <>
          <Card>
            {(visit.isAdmin || visit.me.via === "access") && (
              <Folded title="New key" action="create-key" submit="Create key" fields={newKeyFields(visit)} />
            )}
            <KeyTable visit={visit} keys={all} people={people} empty="No keys yet" />
          </Card>
          {visit.isAdmin && (
            <Card
              title="People and apps"
              note="Removing one revokes their keys and deletes their originals, journals and facts. Facts that others also saved stay."
            >
              <Table
                rows={people.toSorted((a, b) => a.name.localeCompare(b.name))}
                empty="Nobody yet"
                columns={[
                  {
                    head: "Name",
                    kind: "long",
                    cell: ({ id, name, email }) => (
                      <Named
                        name={<a href={visit.link(path`/keys/people/${id}`)}>{name}</a>}
                        note={email !== name && email}
                      />
                    ),
                  },
                  { head: "Role", cell: (person) => roleInForce(person, all) },
                  {
                    head: "Spent this month",
                    kind: "number",
                    cell: ({ id }) => (
                      <a href={visit.link("", { ...thisMonth, ownerId: id })}>
                        {spends.get(id) ?? dollars(0)}
                      </a>
                    ),
                  },
                  {
                    head: "Actions",
                    kind: "actions",
                    cell: ({ id, name }) =>
                      id !== visit.me.ownerId && (
                        <Actions target={id}>
                          <Button
                            action="remove-person"
                            confirm={`Remove ${name}, with their keys, their originals and the facts that only they saved? Facts that they replaced become current again.`}
                          >
                            Remove
                          </Button>
                        </Actions>
                      ),
                  },
                ]}
              />
            </Card>
          )}
        </>
      ),
    };
  },
  actions: {
    "create-key": {
      done: "The key is ready.",
      async run(visit, form) {
        const body = valuesIn(form, newKeyFields(visit));
        return new Secret((await visit.call("POST /api/tenants/{tenantId}/keys", { body })).key);
      },
    },
    // A key's page posts this here, so that the new secret is not shown above the old key's forms.
    "rotate-key": {
      done: "This is the new key.",
      async run(visit, form) {
        const keyId = targetOf(form);
        const body = { overlapSeconds: Number(form.get("overlapSeconds") ?? 86_400) };
        const { id, key } = await visit.call("POST /api/tenants/{tenantId}/keys/{keyId}/rotate", {
          keyId,
          body,
        });
        const ends = moment(new Date(Date.now() + body.overlapSeconds * 1000).toISOString(), visit.timeZone);
        return new Secret(
          key,
          <p>
            The old key {body.overlapSeconds > 0 ? `works until ${ends}` : "stops within a minute"}.{" "}
            <a href={keyLink(visit, id)}>Open the new key</a>.
          </p>,
        );
      },
    },
    "remove-person": {
      done: "They are removed. Their keys stop working within a minute.",
      run: (visit, form) =>
        visit.call("DELETE /api/tenants/{tenantId}/people/{ownerId}", { ownerId: targetOf(form) }),
    },
  },
};

import type { FC } from "hono/jsx";
import type { Item } from "../../api/client.ts";
import { limitsSchema } from "../../limits/schema.ts";
import { tagsSchema } from "../../tenancy/tags.ts";
import { type Field, fieldsOf, valuesIn } from "../fields.ts";
import { dollars, moment } from "../format.ts";
import { type Page, Secret } from "../page.ts";
import { Badge, Card, Named, Table } from "../ui/basics.tsx";
import { Actions, Button, Folded, targetOf } from "../ui/form.tsx";
import { path, type Visit } from "../visit.ts";

type Key = Item<"GET /api/tenants/{tenantId}/keys">;

const NAME: Field = { name: "name", label: "Name", kind: "text", required: true };
const EXPIRY: Field = {
  name: "expiresAt",
  label: "Last day",
  kind: "date",
  nullable: true,
  help: "Blank never expires.",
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

export const KeyStatus: FC<{ status: Key["status"] }> = ({ status }) => (
  <Badge tone={status === "active" ? "good" : "plain"}>{status}</Badge>
);

function budgetOf({ budgetUsd, dailyBudgetUsd }: Key): string {
  const budgets = Object.entries({ month: budgetUsd, day: dailyBudgetUsd }).filter(([, usd]) => usd !== null);
  return budgets.map(([period, usd]) => `${dollars(usd)} a ${period}`).join(", ") || "None";
}

export const keys: Page = {
  path: "/keys",
  nav: { group: "Manage", label: "Keys" },
  async render(visit) {
    const [all, people] = await Promise.all([
      visit.all("GET /api/tenants/{tenantId}/keys"),
      visit.all("GET /api/tenants/{tenantId}/people"),
    ]);
    const names = new Map(people.map(({ id, name }) => [id, name]));
    const byName = (a: { name: string }, b: { name: string }): number => a.name.localeCompare(b.name);
    all.sort((a, b) => a.status.localeCompare(b.status) || byName(a, b));
    return {
      title: "Keys",
      intro: visit.isAdmin ? "One for each person and app, so that spend has a name." : "Your own keys.",
      body: (
        <>
          <Card>
            {(visit.isAdmin || visit.me.via === "access") && (
              <Folded title="New key" action="create-key" submit="Create key" fields={newKeyFields(visit)} />
            )}
            <Table
              rows={all}
              empty="No keys yet"
              columns={[
                {
                  head: "Key",
                  kind: "long",
                  cell: (key) => (
                    <Named
                      name={<a href={visit.link(path`/keys/${key.id}`)}>{key.name}</a>}
                      note={key.hint}
                    />
                  ),
                },
                { head: "Owner", cell: (key) => names.get(key.ownerId) },
                { head: "Role", cell: (key) => key.role },
                { head: "Budget", cell: budgetOf },
                { head: "Last used", cell: (key) => moment(key.lastUsedAt) },
                { head: "Status", cell: (key) => <KeyStatus status={key.status} /> },
              ]}
            />
          </Card>
          {visit.isAdmin && (
            <Card
              title="People and apps"
              note="Removing one revokes all of their keys and deletes their content."
            >
              <Table
                rows={people.sort(byName)}
                empty="Nobody yet"
                columns={[
                  {
                    head: "Name",
                    kind: "long",
                    cell: ({ name, email }) => <Named name={name} note={email !== name && email} />,
                  },
                  { head: "Role", cell: (person) => person.role },
                  {
                    head: "Actions",
                    kind: "actions",
                    cell: ({ id, name }) =>
                      id !== visit.me.ownerId && (
                        <Actions target={id}>
                          <Button
                            action="remove-person"
                            confirm={`Remove ${name}, with all their keys and content?`}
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
    "remove-person": {
      done: "They are removed. Their keys stop working within a minute.",
      run: (visit, form) =>
        visit.call("DELETE /api/tenants/{tenantId}/people/{ownerId}", { ownerId: targetOf(form) }),
    },
  },
};

import { changesIn } from "../fields.ts";
import { moment } from "../format.ts";
import { type Page, Secret } from "../page.ts";
import { Card } from "../ui/basics.tsx";
import { Actions, Button, Form } from "../ui/form.tsx";
import { SAVED } from "../ui/layer.tsx";
import { Spending } from "./budgets.tsx";
import { KEY_FIELDS, KeyStatus } from "./keys.tsx";
import { rewriting } from "./policy.tsx";

const own = rewriting(
  "/api/tenants/{tenantId}/keys/{keyId}",
  "Overrides the tenant's policy for this key's new conversations.",
);

export const key: Page = {
  path: "/keys/:keyId",
  async render(visit) {
    const [found, spent, cards] = await Promise.all([
      visit.call("GET /api/tenants/{tenantId}/keys/{keyId}"),
      visit.call("GET /api/tenants/{tenantId}/keys/{keyId}/status"),
      own.cards(visit),
    ]);
    return {
      title: found.name,
      intro: (
        <>
          <KeyStatus status={found.status} /> {found.hint}, made on {moment(found.createdAt)}.{" "}
          <a href={visit.link("", { keyId: found.id })}>See its usage</a>.
        </>
      ),
      tools: found.status === "active" &&
        (visit.isAdmin || !visit.me.keyId || visit.me.keyId === found.id) && (
          <Actions>
            {(visit.isAdmin || visit.me.via === "access") && (
              <Button action="rotate-key" confirm="Replace this key? It will keep working for one more day.">
                Rotate
              </Button>
            )}
            <Button action="revoke-key" confirm="Revoke this key for good?">
              Revoke
            </Button>
          </Actions>
        ),
      body: (
        <>
          <Spending spent={spent} />
          <Card title="Terms">
            <Form
              action="update-key"
              submit="Save"
              fields={KEY_FIELDS}
              values={found}
              readOnly={!visit.isAdmin}
            />
          </Card>
          {cards}
        </>
      ),
    };
  },
  actions: {
    ...own.actions,
    "update-key": {
      done: SAVED,
      run: (visit, form) =>
        visit.call("PATCH /api/tenants/{tenantId}/keys/{keyId}", { body: changesIn(form, KEY_FIELDS) }),
    },
    "rotate-key": {
      done: "This is the new key. The old one works for one more day.",
      run: async (visit) =>
        new Secret((await visit.call("POST /api/tenants/{tenantId}/keys/{keyId}/rotate")).key),
    },
    "revoke-key": {
      done: "The key is revoked. It stops working within a minute.",
      next: "/keys",
      run: (visit) => visit.call("DELETE /api/tenants/{tenantId}/keys/{keyId}"),
    },
  },
};

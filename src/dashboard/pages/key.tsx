import { Refusal } from "../../refusal.ts";
import { changesIn } from "../fields.ts";
import { moment } from "../format.ts";
import type { Action, Page } from "../page.ts";
import { Alert, Card } from "../ui/basics.tsx";
import { Actions, Button, Form } from "../ui/form.tsx";
import { endOf, type Key, KeyStatus, keyLink } from "../ui/keys.tsx";
import { SAVED } from "../ui/layer.tsx";
import { Spending } from "./budgets.tsx";
import { KEY_FIELDS } from "./keys.tsx";
import { rewriting } from "./policy.tsx";

const OVERLAPS = { 0: "at once", 3600: "in an hour", 86400: "in a day", 604800: "in a week" };

const own = rewriting(
  "/api/tenants/{tenantId}/keys/{keyId}",
  "Overrides the tenant's policy for this key's new conversations.",
);

const isRetired = ({ status, replacedBy }: Key): boolean => status === "revoked" || replacedBy !== null;

/** The page may have been opened before a colleague rotated or revoked the key. */
function unlessRetired({ done, run }: Action): Action {
  return {
    done,
    async run(visit, form) {
      if (!isRetired(await visit.call("GET /api/tenants/{tenantId}/keys/{keyId}"))) return run(visit, form);
      throw new Refusal(409, "key_inactive", "This key has been revoked or replaced, so nothing was saved.");
    },
  };
}

const changes: Record<string, Action> = {
  ...own.actions,
  "update-key": {
    done: SAVED,
    run: (visit, form) =>
      visit.call("PATCH /api/tenants/{tenantId}/keys/{keyId}", { body: changesIn(form, KEY_FIELDS) }),
  },
};

export const key: Page = {
  path: "/keys/:keyId",
  async render(visit) {
    const [found, spent, people] = await Promise.all([
      visit.call("GET /api/tenants/{tenantId}/keys/{keyId}"),
      visit.call("GET /api/tenants/{tenantId}/keys/{keyId}/status"),
      visit.all("GET /api/tenants/{tenantId}/people"),
    ]);
    const owner = people.find(({ id }) => id === found.ownerId)?.name ?? found.name;
    const title = owner === found.name ? owner : `${found.name}, of ${owner}`;
    const editable = visit.isAdmin && !isRetired(found);
    const isMine = visit.me.keyId === found.id;
    const mayRotate = visit.isAdmin || visit.me.via === "access";
    return {
      title,
      intro: (
        <>
          <KeyStatus of={{ ...found, spent }} /> {endOf(found, visit.timeZone)} {found.hint}, made on{" "}
          {moment(found.createdAt, visit.timeZone)}.{" "}
          <a href={visit.link("", { keyId: found.id })}>See its usage</a>.
        </>
      ),
      tools: (
        <>
          {mayRotate && found.status === "active" && !found.replacedBy && (
            <Actions target={found.id} to={visit.link("/keys")}>
              <select name="overlapSeconds" aria-label="When the old key stops">
                {Object.entries(OVERLAPS).map(([seconds, when]) => (
                  <option value={seconds} selected={seconds === "86400"}>
                    Old key stops {when}
                  </option>
                ))}
              </select>
              <Button action="rotate-key" confirm={`Replace this key (${title}) with a new one?`}>
                Rotate
              </Button>
            </Actions>
          )}
          {(mayRotate || isMine) && ["active", "lapsed"].includes(found.status) && (
            <Actions>
              <Button
                action="revoke-key"
                confirm={`Revoke this key (${title}) for good?${isMine ? " You signed in with it, so you will be signed out." : ""}`}
              >
                Revoke
              </Button>
            </Actions>
          )}
        </>
      ),
      body: (
        <>
          {found.replacedBy && (
            <Alert tone="warn" title="This key has been replaced">
              While it still works, it follows the limits of{" "}
              <a href={keyLink(visit, found.replacedBy)}>the new key</a>.
            </Alert>
          )}
          <Spending spent={spent} />
          <Card title="Terms">
            <Form action="update-key" submit="Save" fields={KEY_FIELDS} values={found} readOnly={!editable} />
          </Card>
          {await own.cards(visit, editable)}
        </>
      ),
    };
  },
  actions: {
    ...Object.fromEntries(Object.entries(changes).map(([name, action]) => [name, unlessRetired(action)])),
    "revoke-key": {
      done: "The key is revoked. It stops working within a minute.",
      next: "/keys",
      run: (visit) => visit.call("DELETE /api/tenants/{tenantId}/keys/{keyId}"),
    },
  },
};

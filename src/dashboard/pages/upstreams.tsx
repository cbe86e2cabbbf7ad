import type { FC } from "hono/jsx";
import type { Item } from "../../api/client.ts";
import { Refusal } from "../../refusal.ts";
import { UPSTREAM_KINDS } from "../../upstreams/schema.ts";
import { changesIn, type Field, postedText, type Values, valuesIn } from "../fields.ts";
import { moment } from "../format.ts";
import type { Page } from "../page.ts";
import { Badge, Card } from "../ui/basics.tsx";
import { Button, Folded, targetOf } from "../ui/form.tsx";
import type { Visit } from "../visit.ts";

const NAME: Field = {
  name: "name",
  label: "Name",
  kind: "text",
  required: true,
  help: "Clients reach it under /u/NAME/.",
};
const ADDRESS: Field[] = [
  {
    name: "kind",
    label: "Kind",
    kind: "choice",
    options: UPSTREAM_KINDS,
    required: true,
    help: "The provider, which decides how the credential is sent.",
  },
  {
    name: "baseUrl",
    label: "Address",
    kind: "text",
    nullable: true,
    placeholder: "The usual one",
    help: "Blank is the usual address of that kind.",
  },
  { name: "region", label: "Region", kind: "text", nullable: true, help: "For Bedrock and Vertex." },
  { name: "cache", label: "Prompt cache", kind: "choice", options: ["auto", "none"] },
];
const CACHE_KEY: Field = { name: "acceptsCacheKey", label: "Accepts prompt_cache_key", kind: "switch" };
const FAILOVER: Field[] = [
  {
    name: "fallbacks",
    label: "Fallbacks",
    kind: "lines",
    help: "Other upstreams' names, one on each line, in the order to try. Only traffic on the stored credential moves.",
  },
  {
    name: "models",
    label: "Model names",
    kind: "json",
    nullable: true,
    help: 'When this is a fallback: {"claude-opus-5-6": "us.anthropic.claude-opus-5-6"}.',
  },
  { name: "project", label: "Project", kind: "text", nullable: true, help: "For a fallback on Vertex." },
];
const CREDENTIAL: Field = {
  name: "credential",
  label: "Provider key",
  kind: "secret",
  help: 'It is encrypted and never shown again, and must be given again with a new kind, address or region. For Vertex, paste the service account\'s JSON; for AWS, {"accessKeyId": …, "secretAccessKey": …}.',
};

/** Reads a plain key, an AWS key pair, or a service account as Google's console saves it. */
function credentialIn(form: URLSearchParams): Values | undefined {
  const text = postedText(form, CREDENTIAL.name);
  if (!text.startsWith("{")) return text ? { type: "key", key: text } : undefined;
  let given: Values;
  try {
    given = JSON.parse(text);
  } catch {
    throw new Refusal(400, "invalid_json", "The credential starts like JSON, but is not valid JSON.");
  }
  if (!("private_key" in given)) return { type: "aws", ...given };
  return {
    type: "service_account",
    clientEmail: given.client_email,
    privateKey: given.private_key,
    tokenUri: given.token_uri,
  };
}

const save = (visit: Visit, name: string, body: Values, create = false): Promise<unknown> =>
  visit.call("PUT /api/tenants/{tenantId}/upstreams/{name}", { name, body, create, keepCredential: true });

const Health: FC<{ upstream: Item<"GET /api/tenants/{tenantId}/upstreams"> }> = ({ upstream }) => {
  const { outages, fallbacks = [], credentialType } = upstream;
  return (
    <ul class="happenings">
      {outages.map(({ model, since, status }) => (
        <li>
          <Badge tone="bad">failing</Badge>
          <div>
            {model} has been failing since {moment(since)}, last with{" "}
            {status ? `status ${status}` : "no response"}.
          </div>
        </li>
      ))}
      {credentialType && outages.length === 0 && (
        <li>
          <Badge tone="good">healthy</Badge> <div>No model is failing here.</div>
        </li>
      )}
      {fallbacks.length > 0 && (
        <li>
          <Badge tone="info">fallbacks</Badge>{" "}
          <div>If it fails, requests go to {fallbacks.join(", then ")}.</div>
        </li>
      )}
    </ul>
  );
};

export const upstreams: Page = {
  path: "/upstreams",
  nav: { group: "Manage", label: "Upstreams" },
  async render(visit) {
    const all = await visit.all("GET /api/tenants/{tenantId}/upstreams");
    return {
      title: "Upstreams",
      intro: "Where requests go. With a stored credential, clients need only their Trimtab key.",
      body: (
        <>
          {all.map((upstream) => (
            <Card
              title={upstream.name}
              note={`Kind ${upstream.kind}, at ${upstream.baseUrl}`}
              aside={
                upstream.credentialType ? (
                  <Badge tone="good">Credential stored</Badge>
                ) : (
                  <Badge>No stored credential</Badge>
                )
              }
            >
              <Health upstream={upstream} />
              {visit.isAdmin && (
                <Folded
                  title="Edit"
                  action="save-upstream"
                  target={upstream.name}
                  submit="Save"
                  fields={[CREDENTIAL, ...ADDRESS, CACHE_KEY, ...FAILOVER]}
                  values={upstream}
                >
                  {upstream.credentialType && (
                    <Button
                      action="drop-credential"
                      confirm="Remove the stored credential? Clients that rely on it will be refused."
                    >
                      Remove credential
                    </Button>
                  )}
                  <Button
                    action="remove-upstream"
                    confirm={`Remove ${upstream.name}? A default upstream is only reset.`}
                  >
                    Remove
                  </Button>
                </Folded>
              )}
            </Card>
          ))}
          {visit.isAdmin && (
            <Card>
              <Folded
                title="New upstream"
                action="add-upstream"
                submit="Add upstream"
                fields={[NAME, ...ADDRESS, CREDENTIAL]}
              />
            </Card>
          )}
        </>
      ),
    };
  },
  actions: {
    "add-upstream": {
      done: "The upstream is added.",
      run: (visit, form) =>
        save(
          visit,
          postedText(form, NAME.name),
          {
            ...valuesIn(form, ADDRESS),
            credential: credentialIn(form),
          },
          true,
        ),
    },
    "save-upstream": {
      done: "The upstream is saved.",
      run: (visit, form) =>
        save(visit, targetOf(form), {
          ...changesIn(form, [...ADDRESS, CACHE_KEY, ...FAILOVER]),
          credential: credentialIn(form),
        }),
    },
    "drop-credential": {
      done: "The credential is removed.",
      run: (visit, form) => save(visit, targetOf(form), { credential: null }),
    },
    "remove-upstream": {
      done: "The upstream is removed.",
      run: (visit, form) =>
        visit.call("DELETE /api/tenants/{tenantId}/upstreams/{name}", { name: targetOf(form) }),
    },
  },
};

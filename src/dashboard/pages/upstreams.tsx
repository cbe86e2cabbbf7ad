import { Refusal } from "../../refusal.ts";
import { UPSTREAM_KINDS } from "../../upstreams/schema.ts";
import { changesIn, type Field, postedText, type Values, valuesIn } from "../fields.ts";
import type { Page } from "../page.ts";
import { Badge, Card } from "../ui/basics.tsx";
import { Button, Folded, targetOf } from "../ui/form.tsx";
import { Health } from "../ui/health.tsx";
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
const ACCOUNT: Field = {
  name: "accountHeaders",
  label: "Account headers",
  kind: "json",
  help: 'Sent with the stored credential, to choose what is billed: {"openai-project": "proj_abc"}.',
};
const FAILOVER: Field[] = [
  {
    name: "fallbacks",
    label: "Fallbacks",
    heading: "Failover",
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

const EDITABLE = [...ADDRESS, CACHE_KEY, ACCOUNT, ...FAILOVER];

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
              <Health upstream={upstream} all={all} timeZone={visit.timeZone} />
              {visit.isAdmin && (
                <Folded
                  title="Edit"
                  action="save-upstream"
                  target={upstream.name}
                  submit="Save"
                  fields={[CREDENTIAL, ...EDITABLE]}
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
                    confirm={`Remove ${upstream.name}, with its settings and any stored credential? A default upstream is only reset.`}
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
          ...changesIn(form, EDITABLE),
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

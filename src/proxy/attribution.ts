// Who and what a request is for.
import { unescape as percentDecoded } from "node:querystring";
import type { Session } from "../agents/agent.ts";
import { type Checkout, cleanRepo } from "../agents/checkout.ts";
import { sessionCheckouts } from "../isolate.ts";
import type { LedgerEntry } from "../metering/entry.ts";
import { Refusal } from "../refusal.ts";
import { MAX_TAG_CHARS, parseTags, type Tags } from "../tenancy/tags.ts";
import type { Parsed } from "./read/index.ts";

const MAX_SESSION_CHARS = 100;

/** What the caller says in the gateway's own headers. */
export interface Declared {
  tags: Tags;
  /** From `trimtab wrap`, which asks git when it starts. */
  checkout: Checkout;
  sessionId: string | undefined;
  /** Names one start of the client, whose end `trimtab wrap` reports. */
  run: string | undefined;
}

export type Attribution = Pick<LedgerEntry, "ownerName" | "keyName" | "tags" | "session">;

export function declaredIn(headers: Headers): Declared {
  const decoded = (name: string): string => percentDecoded(headers.get(name) ?? "");
  const sessionId = headers.get("x-trimtab-session") || undefined;
  if (sessionId && sessionId.length > MAX_SESSION_CHARS) {
    const message = `x-trimtab-session may have at most ${MAX_SESSION_CHARS} characters.`;
    throw new Refusal(400, "invalid_session", message);
  }
  return {
    tags: parseTags(headers.get("x-trimtab-tags") ?? "", "x-trimtab-tags"),
    checkout: { repo: cleanRepo(decoded("x-trimtab-repo")), branch: decoded("x-trimtab-branch") },
    sessionId,
    run: headers.get("x-trimtab-run")?.slice(0, MAX_SESSION_CHARS),
  };
}

/** Nobody typed these, so a value that does not fit is cut and never refused. */
function tagsOf({ repo, branch }: Checkout = {}): Tags {
  const named = Object.entries({ repo, branch: branch === "HEAD" ? undefined : branch });
  const fitted = named.map(([name, value = ""]) => [
    name,
    value
      .replace(/\p{Cc}/gu, "")
      .trim()
      .slice(0, MAX_TAG_CHARS)
      .toWellFormed()
      .normalize("NFC"),
  ]);
  return Object.fromEntries(fitted.filter(([, value]) => value));
}

function sessionOf({ declared, client, headers, conversation }: Parsed): Session | undefined {
  const own = client.agent?.session?.(headers, conversation);
  const id = declared.sessionId ?? own?.id.slice(0, MAX_SESSION_CHARS);
  return id ? { id, part: own?.part ?? "main" } : undefined;
}

/** A side request does not name its repository, so it takes what its session last said. */
function automaticTags(request: Parsed, session: Session | undefined): Tags {
  const { principal, declared, client, headers, conversation } = request;
  if (!principal.settings.automaticTags) return {};
  const said = { ...tagsOf(declared.checkout), ...tagsOf(client.agent?.checkout?.(headers, conversation)) };
  if (!session) return said;
  const name = `${principal.ownerId} ${session.id}`;
  const tags = said.repo ? said : { ...sessionCheckouts.get(name), ...said };
  sessionCheckouts.set(name, tags);
  return tags;
}

/** The key's tags come last, so that a member cannot book their spend to another team. */
export function attributionOf(request: Parsed): Attribution {
  const { ownerName, keyName, tags } = request.principal;
  const session = sessionOf(request);
  return {
    ownerName,
    keyName,
    session,
    tags: { ...automaticTags(request, session), ...request.declared.tags, ...tags },
  };
}

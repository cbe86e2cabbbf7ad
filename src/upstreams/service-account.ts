import { hash } from "node:crypto";
import { accessTokens } from "../isolate.ts";
import { Refusal } from "../refusal.ts";
import type { Credential } from "./schema.ts";

type ServiceAccount = Extract<Credential, { type: "service_account" }>;

const GOOGLE_TOKEN_URI = "https://oauth2.googleapis.com/token";
const SCOPE = "https://www.googleapis.com/auth/cloud-platform";
const TIMEOUT_MS = 10_000;
/** A token is given up this long before it expires, so that none runs out on its way to the provider. */
const MARGIN_SECONDS = 300;

/** An OAuth access token for the account, kept in the isolate while it lasts. */
export async function accessToken(account: ServiceAccount): Promise<string> {
  // The private key is part of the name, so knowing an account's address never earns its token.
  const name = hash("sha256", JSON.stringify(account));
  const known = accessTokens.get(name);
  if (known && known.until > Date.now()) return known.token;
  const { token, seconds } = await exchange(account);
  accessTokens.set(name, { token, until: Date.now() + (seconds - MARGIN_SECONDS) * 1000 });
  return token;
}

async function assertion({ clientEmail, privateKey }: ServiceAccount, audience: string): Promise<string> {
  const { importPKCS8, SignJWT } = await import("jose");
  // A key copied out of its JSON file often keeps that file's escapes.
  const key = await importPKCS8(privateKey.replaceAll("\\n", "\n").trim(), "RS256").catch(() => {
    throw failure(502, "its privateKey is not an RSA key in PEM form. Store the key file's private_key.");
  });
  return new SignJWT({ scope: SCOPE })
    .setProtectedHeader({ alg: "RS256", typ: "JWT" })
    .setIssuer(clientEmail)
    .setAudience(audience)
    .setIssuedAt()
    .setExpirationTime("1h")
    .sign(key);
}

async function exchange(account: ServiceAccount): Promise<{ token: string; seconds: number }> {
  const address = account.tokenUri ?? GOOGLE_TOKEN_URI;
  const body = new URLSearchParams({
    grant_type: "urn:ietf:params:oauth:grant-type:jwt-bearer",
    assertion: await assertion(account, address),
  });
  const response = await fetch(address, {
    method: "POST",
    body,
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw failure(503, "the token service could not be reached. Try again.");
  });
  const answer = (await response.json().catch(() => null)) as Record<string, unknown> | null;
  if (response.ok && typeof answer?.access_token === "string") {
    return { token: answer.access_token, seconds: Number(answer.expires_in) || 0 };
  }
  const reason = typeof answer?.error === "string" ? ` (${answer.error.slice(0, 60)})` : "";
  const said = `the token service answered ${response.status}${reason}.`;
  if (response.status >= 500 || response.status === 429) throw failure(503, `${said} Try again.`);
  throw failure(502, `${said} An admin should check that the account and its key still exist.`);
}

function failure(status: 502 | 503, cause: string): Refusal {
  return new Refusal(
    status,
    "upstream_token_failed",
    `The upstream's service account got no token: ${cause}`,
  );
}

import { isRoutingHeader, type Upstream } from "./schema.ts";
import { accessToken } from "./service-account.ts";
import { type Signable, signV4 } from "./sigv4.ts";

/** The header that takes a key, or nothing where the key is a bearer token. */
function keyHeader({ kind }: Upstream, key: string, path: string): string | undefined {
  switch (kind) {
    case "anthropic":
      return "x-api-key";
    case "azure":
      return path.includes("/anthropic/") ? "x-api-key" : "api-key";
    case "gemini":
    case "vertex":
      // Google's OpenAI-compatible paths take only bearer tokens, and "ya29." starts an OAuth one.
      return /\/(?:openai|openapi)\//.test(path) || key.startsWith("ya29.") ? undefined : "x-goog-api-key";
    default:
      return undefined;
  }
}

/** Adds the upstream's stored credential to a request that is otherwise ready to send. */
export async function authorise(upstream: Upstream, request: Signable): Promise<void> {
  const { credential, region, accountHeaders = {} } = upstream;
  // Once an admin has chosen the route, a caller has no say in any part of it.
  if (Object.keys(accountHeaders).some(isRoutingHeader))
    for (const name of [...request.headers.keys()].filter(isRoutingHeader)) request.headers.delete(name);
  for (const [name, value] of Object.entries(accountHeaders)) request.headers.set(name, value);
  if (!credential) return;
  if (credential.type === "aws") return signV4(request, credential, region);
  const isKey = credential.type === "key";
  const secret = isKey ? credential.key : await accessToken(credential);
  const header = isKey ? keyHeader(upstream, secret, request.url.pathname) : undefined;
  request.headers.set(header ?? "authorization", header ? secret : `Bearer ${secret}`);
}

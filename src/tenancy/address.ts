import { Refusal } from "../refusal.ts";

/** The operator's exceptions to the rule that an address is public HTTPS. */
export interface AddressRules {
  TRIMTAB_DEFAULT_UPSTREAM?: string;
  TRIMTAB_ALLOW_PRIVATE_UPSTREAMS?: string;
}

const PRIVATE_SUFFIXES =
  /\.(localhost|localdomain|local|internal|intranet|private|corp|home|lan|arpa|svc|onion|cfargotunnel\.com)$/;

/**
 * No provider is reached by a bare IP address, so all are refused and no list of ranges can be
 * wrong. The URL parser has already turned decimal, octal and hexadecimal forms into dotted ones.
 */
function isPublicName(hostname: string): boolean {
  const name = hostname.replace(/\.+$/, "");
  return /^([a-z0-9_-]+\.)+[a-z][a-z0-9-]*$/.test(name) && !PRIVATE_SUFFIXES.test(name);
}

function isExcepted(rules: AddressRules, url: URL): boolean {
  const allowed = rules.TRIMTAB_ALLOW_PRIVATE_UPSTREAMS ?? "";
  if (allowed.trim() === "true") return true;
  const origins = [...allowed.split(","), rules.TRIMTAB_DEFAULT_UPSTREAM ?? ""];
  return origins.some((origin) => URL.parse(origin.trim())?.origin === url.origin);
}

/** Parses an address that a tenant wants the gateway to call. `field` names it in the refusal. */
export function guardAddress(rules: AddressRules, field: string, address: string): URL {
  const refuse = (reason: string): Refusal => new Refusal(400, "address_not_allowed", `${field} ${reason}`);
  const url = URL.parse(address);
  if (url?.protocol !== "https:" && url?.protocol !== "http:") {
    throw refuse("must be a full address, such as https://api.example.com.");
  }
  if (url.username || url.password) throw refuse("must not hold a user name or password.");
  if ((url.protocol === "https:" && isPublicName(url.hostname)) || isExcepted(rules, url)) return url;
  throw refuse(
    "must be an HTTPS address with a public host name. " +
      `The operator can allow ${url.origin} by adding it to TRIMTAB_ALLOW_PRIVATE_UPSTREAMS.`,
  );
}

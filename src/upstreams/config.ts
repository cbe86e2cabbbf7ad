import { Refusal } from "../refusal.ts";
import { type AddressRules, guardAddress } from "../tenancy/address.ts";
import { type Cipher, openJson, sealJson } from "../tenancy/cipher.ts";
import type { Credential, StoredUpstream, Upstream, UpstreamConfig, UpstreamKind } from "./schema.ts";

/** The part of a principal that upstreams need. */
interface Holder {
  upstreams: StoredUpstream[];
  cipher: Cipher;
}

const PROVIDER_ORIGINS: Partial<Record<UpstreamKind, string>> = {
  anthropic: "https://api.anthropic.com",
  openai: "https://api.openai.com",
  gemini: "https://generativelanguage.googleapis.com",
};

const DEFAULT_UPSTREAMS = (["anthropic", "openai", "gemini"] as const).map(
  (kind): StoredUpstream => ({ name: kind, config: { kind }, credential: null }),
);

/** A tenant's own upstreams, and the defaults that it has not replaced. */
export function upstreamsOf({ upstreams }: Holder): StoredUpstream[] {
  const replaced = (name: string): boolean => upstreams.some((stored) => stored.name === name);
  return [...upstreams, ...DEFAULT_UPSTREAMS.filter(({ name }) => !replaced(name))];
}

/** Nothing where the kind has no usual address and the tenant gave none. */
export function addressOf(
  rules: AddressRules,
  { kind, baseUrl, region }: UpstreamConfig,
): string | undefined {
  if (baseUrl) return baseUrl;
  const origin = PROVIDER_ORIGINS[kind];
  if (origin) return rules.TRIMTAB_DEFAULT_UPSTREAM?.replace(/\/+$/, "") || origin;
  if (!region) return undefined;
  if (kind === "bedrock") return `https://bedrock-runtime.${region}.amazonaws.com`;
  return kind === "vertex" ? vertexOrigin(region) : undefined;
}

function vertexOrigin(region: string): string {
  if (region === "global") return "https://aiplatform.googleapis.com";
  // The multi-regions have hosts of another form.
  if (region === "us" || region === "eu") return `https://aiplatform.${region}.rep.googleapis.com`;
  return `https://${region}-aiplatform.googleapis.com`;
}

/** Version 0.1.0 sealed a multi-region's credential with a host that does not serve it. */
const corrected = (sealedUrl: string): string =>
  sealedUrl.replace(/^https:\/\/(us|eu)-aiplatform\.googleapis\.com$/, (_, region) => vertexOrigin(region));

/** The address is sealed with the credential, so no later change can send it anywhere else. */
export function sealCredential(cipher: Cipher, baseUrl: string, credential: Credential): Promise<string> {
  return sealJson(cipher, { baseUrl, credential });
}

export async function resolveUpstream(
  rules: AddressRules,
  cipher: Cipher,
  stored: StoredUpstream,
): Promise<Upstream> {
  const { kind, cache = "auto", acceptsCacheKey = kind === "openai" } = stored.config;
  const baseUrl = addressOf(rules, stored.config) ?? "";
  const sealed = stored.credential
    ? await openJson<{ baseUrl: string; credential: Credential }>(cipher, stored.credential)
    : undefined;
  const isForHere = sealed && [sealed.baseUrl, corrected(sealed.baseUrl)].includes(baseUrl);
  const credential = isForHere ? sealed.credential : undefined;
  return { ...stored.config, name: stored.name, baseUrl, credential, cache, acceptsCacheKey };
}

export async function upstreamFor(rules: AddressRules, principal: Holder, name: string): Promise<Upstream> {
  const all = upstreamsOf(principal);
  const stored = all.find((upstream) => upstream.name === name);
  if (!stored) {
    const names = all.map((upstream) => upstream.name).join(", ");
    const message = `This tenant has no upstream of that name. It has: ${names}. An admin can add one.`;
    throw new Refusal(404, "unknown_upstream", message);
  }
  const upstream = await resolveUpstream(rules, principal.cipher, stored);
  // Checked again on use, because the operator may have withdrawn an exception since.
  guardAddress(rules, `The address of the upstream ${name}`, upstream.baseUrl);
  if (upstream.credential?.type === "service_account" && upstream.credential.tokenUri) {
    guardAddress(rules, `The tokenUri of the upstream ${name}`, upstream.credential.tokenUri);
  }
  return upstream;
}

import { Buffer } from "node:buffer";
import { hkdfSync } from "node:crypto";
import type { Env } from "../env.ts";
import { Refusal } from "../refusal.ts";
import { secretsOf } from "./configured.ts";
import { hashOf } from "./ids.ts";

/** AES-256-GCM under one tenant's data key. Sealed bytes are: version, nonce, ciphertext, tag. */
export interface Cipher {
  seal(plain: Uint8Array): Promise<Uint8Array>;
  open(sealed: Uint8Array): Promise<Uint8Array>;
  /** For keyed hashes of sealed content. It is the same for the tenant's whole life. */
  readonly blindKey: Uint8Array;
}

/** A tenant's data key as D1 holds it. Rotating the secret rewraps this, and no content. */
export interface WrappedKey {
  dataKey: string;
  wrappedBy: string;
}

const VERSION = 1;
const HEADER_BYTES = 13;

function derive(material: Uint8Array | string, purpose: string): Uint8Array {
  return new Uint8Array(hkdfSync("sha256", material, "trimtab", purpose, 32));
}

async function cipherOf(rawKey: Uint8Array): Promise<Cipher> {
  const key = await crypto.subtle.importKey("raw", rawKey.slice(), "AES-GCM", false, ["encrypt", "decrypt"]);
  return {
    blindKey: derive(rawKey, "blind index"),
    async seal(plain) {
      const iv = crypto.getRandomValues(new Uint8Array(HEADER_BYTES - 1));
      const body = new Uint8Array(
        await crypto.subtle.encrypt({ name: "AES-GCM", iv }, key, plain as BufferSource),
      );
      const sealed = new Uint8Array(HEADER_BYTES + body.length);
      sealed.set([VERSION, ...iv]);
      sealed.set(body, HEADER_BYTES);
      return sealed;
    },
    async open(sealed) {
      if (sealed[0] !== VERSION) throw new Error(`Sealed data has the unknown version ${sealed[0]}.`);
      const iv = sealed.slice(1, HEADER_BYTES);
      const body = sealed.subarray(HEADER_BYTES) as BufferSource;
      return new Uint8Array(await crypto.subtle.decrypt({ name: "AES-GCM", iv }, key, body));
    },
  };
}

/** The tenant's id goes into the derivation, so a wrapped key copied to another row is useless. */
function wrapperOf(secret: string, tenantId: string): Promise<Cipher> {
  return cipherOf(derive(secret, `data key of ${tenantId}`));
}

/** Tells secrets apart. It is too short to confirm a guess at one. */
export function fingerprintOf(secret: string): string {
  return hashOf(`trimtab secret ${secret}`).slice(0, 8);
}

async function wrap(env: Env, tenantId: string, rawKey: Uint8Array): Promise<WrappedKey> {
  const { newest } = secretsOf(env);
  const sealed = await (await wrapperOf(newest, tenantId)).seal(rawKey);
  return { dataKey: Buffer.from(sealed).toString("base64"), wrappedBy: fingerprintOf(newest) };
}

async function unwrap(env: Env, tenantId: string, wrapped: WrappedKey): Promise<Uint8Array | undefined> {
  const secret = Object.values(secretsOf(env)).find(
    (candidate) => fingerprintOf(candidate) === wrapped.wrappedBy,
  );
  if (!secret) return undefined;
  return (await wrapperOf(secret, tenantId)).open(Buffer.from(wrapped.dataKey, "base64"));
}

export function newDataKey(env: Env, tenantId: string): Promise<WrappedKey> {
  return wrap(env, tenantId, crypto.getRandomValues(new Uint8Array(32)));
}

/** Wraps a data key under the newest secret. Returns nothing if neither secret opens it. */
export async function rewrap(env: Env, tenantId: string, old: WrappedKey): Promise<WrappedKey | undefined> {
  const rawKey = await unwrap(env, tenantId, old);
  return rawKey && wrap(env, tenantId, rawKey);
}

function refuseWrongSecret(): never {
  throw new Refusal(
    503,
    "wrong_secret",
    "This tenant's data was encrypted under another TRIMTAB_SECRET. " +
      "The operator must put that value back, then rotate as docs/operations.md describes.",
  );
}

/** Under a wrong secret only the uses of stored data fail, so requests that need none still pass. */
export async function tenantCipher(env: Env, tenantId: string, wrapped: WrappedKey): Promise<Cipher> {
  const rawKey = await unwrap(env, tenantId, wrapped);
  if (rawKey) return cipherOf(rawKey);
  return {
    seal: async () => refuseWrongSecret(),
    open: async () => refuseWrongSecret(),
    get blindKey() {
      return refuseWrongSecret();
    },
  };
}

/** Seals a small value for a text column. */
export async function sealJson(cipher: Cipher, value: unknown): Promise<string> {
  return Buffer.from(await cipher.seal(Buffer.from(JSON.stringify(value)))).toString("base64");
}

export async function openJson<T>(cipher: Cipher, sealed: string): Promise<T> {
  return JSON.parse(Buffer.from(await cipher.open(Buffer.from(sealed, "base64"))).toString());
}

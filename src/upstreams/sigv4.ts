import { AwsV4Signer } from "aws4fetch";
import { Refusal } from "../refusal.ts";
import type { Credential } from "./schema.ts";

type AwsKeys = Extract<Credential, { type: "aws" }>;

export interface Signable {
  method: string;
  url: URL;
  headers: Headers;
  body: Uint8Array | string | ReadableStream | null | undefined;
}

/** Signs the request as it will be sent. The signature covers the body, so this comes after every edit. */
export async function signV4(
  request: Signable,
  keys: AwsKeys,
  configuredRegion: string | undefined,
): Promise<void> {
  const { method, url, headers, body } = request;
  const region = configuredRegion ?? /\.([a-z]{2}(?:-[a-z]+)+-\d+)\./.exec(url.hostname)?.[1];
  if (!region) {
    const message =
      "AWS keys need a region, and this upstream's address names none. An admin can set its region.";
    throw new Refusal(502, "upstream_region_missing", message);
  }
  // AWS demands that its own headers be signed. The rest are not, as proxies on the way may alter them.
  const signer = new AwsV4Signer({
    ...keys,
    method,
    url: url.href,
    headers: [...headers].filter(([name]) => name.startsWith("x-amz")),
    body: body as BodyInit,
    region,
    service: url.hostname.startsWith("bedrock-mantle.") ? "bedrock-mantle" : "bedrock",
  });
  for (const [name, value] of (await signer.sign()).headers) headers.set(name, value);
}

import { createReadStream } from "node:fs";
import { z } from "zod";
import { Failure, messageOf } from "./failure.ts";

const MOST_BYTES = 64 * 1024;
/** The start of a line from a `.env` file or a shell's profile. A base64 key may end in `=`, but has no `_`. */
const ASSIGNMENT = /^(?:export +)?[A-Z][A-Z\d]*(?:_[A-Z\d]+)+ *= */;

/** The files that providers hand out, each turned into the API's form. */
const credentialFile = z.union([
  z.looseObject({ type: z.enum(["key", "aws"]) }),
  z.looseObject({ type: z.literal("service_account"), clientEmail: z.string() }),
  // A Google service account's key file.
  z
    .object({ client_email: z.string(), private_key: z.string(), token_uri: z.string().optional() })
    .transform((it) => ({
      type: "service_account",
      clientEmail: it.client_email,
      privateKey: it.private_key,
      tokenUri: it.token_uri,
    })),
  // The output of `aws configure export-credentials`.
  z
    .object({ AccessKeyId: z.string(), SecretAccessKey: z.string(), SessionToken: z.string().optional() })
    .transform((it) => ({
      type: "aws",
      accessKeyId: it.AccessKeyId,
      secretAccessKey: it.SecretAccessKey,
      sessionToken: it.SessionToken,
    })),
]);

/** Reads a provider's credential from a file, or from standard input for `-`. No error quotes it. */
export async function readCredential(file: string): Promise<object> {
  const text = decode(await readBytes(file)).trim();
  const key = text.replace(ASSIGNMENT, "").replace(/^(["'])(.*)\1$/, "$2");
  if (/^[\x21-\x7e]+$/.test(key) && !/^["'{]/.test(key)) return { type: "key", key };
  try {
    return credentialFile.parse(JSON.parse(text));
  } catch {
    throw new Failure(
      `The credential is ${text ? "not understood" : "empty"}. Give an API key on one line, a Google service account's JSON, or the output of "aws configure export-credentials".`,
      "usage",
    );
  }
}

async function readBytes(file: string): Promise<Buffer> {
  let bytes = Buffer.alloc(0);
  try {
    for await (const chunk of file === "-" ? process.stdin : createReadStream(file)) {
      bytes = Buffer.concat([bytes, chunk]);
      if (bytes.length > MOST_BYTES) throw new Error("it is over 64 KB");
    }
  } catch (error) {
    // Node's message names the file, and someone may have typed the key itself in its place.
    throw new Failure(`Cannot read the credential file: ${messageOf(error).split(",")[0]}.`, "usage");
  }
  return bytes;
}

/** Windows PowerShell saves UTF-16. The decoder drops the byte-order mark. */
function decode(bytes: Buffer): string {
  const mark = bytes.subarray(0, 2).toString("hex");
  return new TextDecoder({ fffe: "utf-16le", feff: "utf-16be" }[mark] ?? "utf-8").decode(bytes);
}

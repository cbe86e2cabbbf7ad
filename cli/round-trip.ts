import type { Shortened } from "../src/originals/schema.ts";
import type { Client } from "./client.ts";
import { Failure } from "./failure.ts";

/** Compresses a made-up log and reads its original back, which uses the compressors, D1 and the secret. */
export async function roundTrip(client: Client): Promise<{ shortened: boolean; outcome: string }> {
  const text = Array.from(
    { length: 400 },
    (_, n) => `2027-01-01T00:00:00Z INFO self-check step ${n} finished in ${n % 9} ms\n`,
  ).join("");
  const { ref, tokensBefore, tokensAfter, notice } = (await client.call("POST /api/compress", {
    body: { text },
  })) as Shortened;
  const outcome = `a sample log went from ${tokensBefore} to ${tokensAfter} tokens`;
  const shortened = tokensAfter < tokensBefore;
  if (!ref)
    return { shortened, outcome: `${outcome}, with nothing to retrieve${notice ? `. ${notice}` : ""}` };
  if ((await (await client.send("GET /api/originals/{ref}", { ref })).text()) !== text) {
    throw new Failure(`The original ${ref} did not come back as it was sent.`);
  }
  return { shortened, outcome: `${outcome}, and its original came back exactly` };
}

// Packs js-tiktoken's o200k ranks into the module that src/tokens reads, unless it is already there.
// A string in a module is the one form that Node, bundlers and workerd all import without set-up.
import { existsSync, renameSync, writeFileSync } from "node:fs";

const target = new URL("../src/tokens/o200k.generated.ts", import.meta.url);

if (!existsSync(target)) {
  const { default: encoding } = await import("js-tiktoken/ranks/o200k_base");
  const [, firstRank, ...encoded] = encoding.bpe_ranks.trim().split(" ");
  if (firstRank !== "0" || encoded.some((token) => token.includes("\n"))) {
    throw new Error("js-tiktoken no longer lists its ranks as one run that starts at 0.");
  }
  const tokens = encoded.map((token) => Buffer.from(token, "base64"));
  const lengths = Buffer.from(tokens.map((token) => token.length));
  // Renamed into place, so that an interrupted run cannot leave half a table behind.
  const draft = new URL(`${target}.${process.pid}`);
  writeFileSync(
    draft,
    `// Written by scripts/vocabulary.mjs: the length and the bytes of each token, in order of rank.
export const LENGTHS: string = "${lengths.toString("base64")}";
export const BYTES: string = "${Buffer.concat(tokens).toString("base64")}";
`,
  );
  renameSync(draft, target);
}

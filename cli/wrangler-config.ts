import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { z } from "zod";
import { Failure, messageOf } from "./failure.ts";
import { ROOT } from "./package.ts";

const binding = z.looseObject({ binding: z.string() });

/** The parts of wrangler.toml that the command reads. Other keys are kept for wrangler. */
const schema = z.looseObject({
  name: z.string(),
  main: z.string(),
  compatibility_date: z.string(),
  compatibility_flags: z.array(z.string()).default([]),
  vars: z.record(z.string(), z.json()).default({}),
  rules: z.array(z.looseObject({ type: z.literal("Text"), globs: z.array(z.string()) })).default([]),
  d1_databases: z.tuple([binding.extend({ database_name: z.string() })]),
  kv_namespaces: z.array(binding),
  analytics_engine_datasets: z.array(binding.extend({ dataset: z.string() })),
  durable_objects: z.object({ bindings: z.array(z.object({ name: z.string(), class_name: z.string() })) }),
});

export type WranglerConfig = z.infer<typeof schema>;

/** Wrangler has a reader of its own, but loading it takes longer than starting the whole gateway. */
export function readWranglerConfig(): WranglerConfig {
  const file = join(ROOT, "wrangler.toml");
  try {
    return schema.parse(parse(readFileSync(file, "utf8").replace(/^\uFEFF/, "")));
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw new Failure(`Cannot use ${file}:\n${cause}`);
  }
}

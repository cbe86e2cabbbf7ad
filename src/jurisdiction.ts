import type { Env } from "./env.ts";

/** The Durable Object of a name, kept in a jurisdiction if one is given. */
export function objectIn<Class extends Rpc.DurableObjectBranded>(
  env: Env,
  all: DurableObjectNamespace<Class>,
  name: string,
  jurisdiction: "eu" | null,
): DurableObjectStub<Class> {
  if (!jurisdiction) return all.getByName(name);
  if (env.TRIMTAB_SINGLE_LOCATION) return all.getByName(`${jurisdiction}:${name}`);
  return all.jurisdiction(jurisdiction).getByName(name);
}

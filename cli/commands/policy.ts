import type { Command } from "commander";
import type { LayerPath, Shown } from "../../src/api/admin/layers.ts";
import { assignments, commaList, NONE } from "../arguments.ts";
import { Failure } from "../failure.ts";
import { connectToLevel, withLevels } from "../level.ts";
import { print, table } from "../output.ts";
import { tenantOption } from "../tenant.ts";

/** `policy`, `settings` and `limits` are the same command over three sets of fields. */
export function addPolicy(program: Command): void {
  addLayer(withLevels(program.command("policy").description("show or change how requests are rewritten")));
  for (const [name, description] of [
    ["settings", "show or change a tenant's retention, prices and features"],
    ["limits", "show or change a tenant's budgets and rates"],
  ] as const) {
    addLayer(program.command(name).description(description).addOption(tenantOption()));
  }
}

function addLayer(parent: Command): void {
  /** Reads the layer, applies a change if one is given, and prints the result. */
  async function run(command: Command, change?: (layer: Shown) => ["PATCH" | "PUT", object]): Promise<void> {
    const { client, base } = await connectToLevel(command);
    const path = `${base}/${parent.name()}` as LayerPath;
    let layer: Shown = await client.call(`GET ${path}`);
    if (change) {
      const [method, body] = change(layer);
      layer = await client.call(`${method} ${path}`, { body });
    }
    print(command, layer, layerTable(layer));
  }

  parent
    .command("show", { isDefault: true })
    .description("show each value, and whether it is set at this level")
    .action((_, command: Command) => run(command));

  parent
    .command("set")
    .description("set values")
    .argument("<NAME=VALUE...>", `a value is JSON, a word, a comma-separated list, or ${NONE}`, assignments)
    .action((texts: Record<string, string>, _, command: Command) =>
      run(command, (layer) => {
        requireKnown(layer, Object.keys(texts));
        const values = Object.entries(texts).map(([name, text]) => [
          name,
          valueFrom(text, layer.effective[name]),
        ]);
        return ["PATCH", Object.fromEntries(values)];
      }),
    );

  parent
    .command("unset <name...>")
    .description("go back to the inherited values")
    .action((names: string[], _, command: Command) =>
      run(command, (layer) => {
        requireKnown(layer, names);
        return [
          "PUT",
          Object.fromEntries(Object.entries(layer.overrides).filter(([name]) => !names.includes(name))),
        ];
      }),
    );
}

function requireKnown({ effective }: Shown, names: string[]): void {
  const unknown = names.find((name) => !Object.hasOwn(effective, name));
  if (unknown === undefined) return;
  throw new Failure(`There is no ${unknown}. The names are: ${Object.keys(effective).join(", ")}.`, "usage");
}

/** The present value shows whether a list is wanted. The gateway does the checking. */
function valueFrom(text: string, present: unknown): unknown {
  if (Array.isArray(present) && !text.startsWith("[")) return text === NONE ? [] : commaList(text);
  if (text === NONE) return null;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function layerTable({ overrides, effective }: Shown): string {
  const rows = Object.entries(effective).map(([name, value]) => [
    name,
    name in overrides ? "yes" : "",
    textOf(value),
  ]);
  return table([["NAME", "SET HERE", "VALUE"], ...rows]);
}

/** In the form that `set` reads. */
function textOf(value: unknown): string {
  if (Array.isArray(value)) return value.join(",") || NONE;
  if (value === null) return NONE;
  return typeof value === "string" ? value : JSON.stringify(value);
}

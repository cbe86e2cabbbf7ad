import type { Child } from "hono/jsx";
import type { Holder, LayerPath, Shown } from "../../api/admin/layers.ts";
import type { LayerName } from "../../tenancy/layers.ts";
import type { Pause } from "../../tenancy/settings.ts";
import { changesIn, type Field } from "../fields.ts";
import type { Action } from "../page.ts";
import type { Visit } from "../visit.ts";
import { Alert, Card } from "./basics.tsx";
import { Button, Fields, PostForm } from "./form.tsx";

export const SAVED = "Saved. It takes effect within a minute.";

interface LayerSpec {
  /** The last segment of the API's path, and the name of its Save button's action. */
  name: LayerName;
  title: string;
  note: string;
  fields: Field[];
}

export interface LayerForm {
  cards(visit: Visit, editable?: boolean): Promise<Child>;
  actions: Record<string, Action>;
}

/** A card for each of a holder's layered settings. They are one form, so that any Save saves all that was changed. */
export function layerForm(holder: Holder, ...specs: LayerSpec[]): LayerForm {
  const pathOf = (name: LayerName): LayerPath => `${holder}/${name}` as LayerPath;
  const names = specs.map(({ name }) => name);

  async function card(
    visit: Visit,
    { name, title, note, fields }: LayerSpec,
    editable: boolean,
  ): Promise<Child> {
    const { overrides, effective, locked }: Shown = await visit.call(`GET ${pathOf(name)}`);
    const overridden = name === "policy" ? Object.keys(overrides) : [];
    const above = name === "pause" && pausedAbove(overrides, effective as Pause);
    return (
      <Card title={title} note={note}>
        {above && (
          <Alert tone="warn" title={`Paused at a higher level: ${above}`}>
            That cannot be undone here.
          </Alert>
        )}
        <Fields
          action={name}
          postedWith={names}
          submit="Save"
          fields={fields.map((field) => ({ ...field, locked: locked.includes(field.name) }))}
          // A pause from above shows in `effective`, where unticking it here would do nothing.
          values={name === "pause" ? overrides : effective}
          overridden={overridden}
          readOnly={!editable}
        >
          {overridden.length > 0 && (
            <Button action="policy-reset" confirm="Drop everything that is set here, and inherit it again?">
              Reset to inherited
            </Button>
          )}
        </Fields>
      </Card>
    );
  }

  const save: Action = {
    done: SAVED,
    async run(visit, form) {
      // The pause comes first on the page and cannot be refused, so it is saved last: a refusal then changes nothing.
      for (const { name, fields } of specs.toReversed()) {
        const body = changesIn(form, fields);
        if (Object.keys(body).length > 0) await visit.call(`PATCH ${pathOf(name)}`, { body });
      }
    },
  };
  const reset: Action = {
    done: "Reset. It takes effect within a minute.",
    run: (visit) => visit.call(`PUT ${pathOf("policy")}`),
  };

  return {
    cards: async (visit, editable = visit.isAdmin) => (
      <PostForm class="cards">{await Promise.all(specs.map((spec) => card(visit, spec, editable)))}</PostForm>
    ),
    actions: {
      ...Object.fromEntries(names.map((name) => [name, save])),
      ...(names.includes("policy") && { "policy-reset": reset }),
    },
  };
}

function pausedAbove(here: Partial<Pause>, effective: Pause): string {
  if (effective.paused && !here.paused) return "all rewriting";
  return effective.compressors.filter((name) => !here.compressors?.includes(name)).join(", ");
}

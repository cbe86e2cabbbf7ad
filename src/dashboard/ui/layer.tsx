import type { Child } from "hono/jsx";
import type { Holder, LayerPath, Shown } from "../../api/admin/layers.ts";
import { changesIn, type Field } from "../fields.ts";
import type { Action } from "../page.ts";
import type { Visit } from "../visit.ts";
import { Card } from "./basics.tsx";
import { Button, Form } from "./form.tsx";

export const SAVED = "Saved. It takes effect within a minute.";

interface LayerSpec {
  /** The last segment of the API's path, and the name of the form's action. */
  name: "policy" | "pause" | "settings" | "limits";
  title: string;
  note: string;
  fields: Field[];
  holder: Holder;
  editable?(visit: Visit): boolean;
}

/** The card and actions for one of the API's layered settings, at any level. */
export function layer(spec: LayerSpec): {
  card(visit: Visit): Promise<Child>;
  actions: Record<string, Action>;
} {
  const { name, title, note, fields, holder, editable = (visit) => visit.isAdmin } = spec;
  const path = `${holder}/${name}` as LayerPath;
  return {
    async card(visit) {
      const { overrides, effective, locked }: Shown = await visit.call(`GET ${path}`);
      const inherits = name === "policy";
      const overridden = inherits ? Object.keys(overrides) : [];
      // A pause from above shows in `effective`, where unticking it here would do nothing.
      const values = name === "pause" ? overrides : effective;
      const pausedAbove = name === "pause" && effective.paused === true && overrides.paused !== true;
      return (
        <Card title={title} note={pausedAbove ? `${note} It is already paused at a higher level.` : note}>
          <Form
            action={name}
            submit="Save"
            fields={fields.map((field) => ({ ...field, locked: locked.includes(field.name) }))}
            values={values}
            overridden={overridden}
            readOnly={!editable(visit)}
          >
            {overridden.length > 0 && (
              <Button
                action={`${name}-reset`}
                confirm="Drop everything that is set here, and inherit it again?"
              >
                Reset to inherited
              </Button>
            )}
          </Form>
        </Card>
      );
    },
    actions: {
      [name]: {
        done: SAVED,
        run: (visit, form) => visit.call(`PATCH ${path}`, { body: changesIn(form, fields) }),
      },
      [`${name}-reset`]: {
        done: "Reset. It takes effect within a minute.",
        run: (visit) => visit.call(`PUT ${path}`),
      },
    },
  };
}

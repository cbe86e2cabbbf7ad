import { createContext, type FC, type PropsWithChildren, useContext } from "hono/jsx";
import { type Field, isChanged, postedText, textOf, type Values } from "../fields.ts";
import { Badge } from "./basics.tsx";

/** A form that the API refused. It is shown again as it was typed, except for secrets. */
export const Posted = createContext<URLSearchParams | undefined>(undefined);

interface FormProps {
  submit: string;
  action: string;
  /** What the action is about, where a page has several forms for it. */
  target?: string;
  fields: Field[];
  values?: Values;
  /** Fields that are set at this level rather than inherited. */
  overridden?: string[];
  readOnly?: boolean;
  /** Other actions that post these fields too. */
  postedWith?: string[];
}

/** `to` is another page that takes the form. */
export const PostForm: FC<PropsWithChildren<{ target?: string; class?: string; to?: string }>> = (props) => (
  <form method="post" class={props.class} action={props.to}>
    <input type="hidden" name="target" value={props.target ?? ""} />
    <input type="hidden" name="once" value={crypto.randomUUID()} />
    {props.children}
  </form>
);

export const Form: FC<PropsWithChildren<FormProps>> = (props) => (
  <PostForm target={props.target}>
    <Fields {...props} />
  </PostForm>
);

/** A form's controls and buttons. */
export const Fields: FC<PropsWithChildren<FormProps>> = (props) => {
  const {
    action,
    target = "",
    submit,
    fields,
    values = {},
    overridden = [],
    postedWith = [],
    readOnly,
    children,
  } = props;
  const posted = useContext(Posted);
  const refused =
    posted && [action, ...postedWith].includes(posted.get("action") ?? "") && targetOf(posted) === target;
  return (
    <>
      <fieldset class="fields" disabled={readOnly}>
        {fields.map((field) => {
          const was = textOf(field, values[field.name]);
          // Only what the visitor changed comes back. The rest shows today's value, which may be a colleague's.
          const typed = refused && field.kind !== "secret" && !field.locked && isChanged(posted, field);
          const text = typed ? postedText(posted, field.name) : was;
          const id = [action, target, field.name].map(encodeURIComponent).join("-");
          return (
            <>
              {field.heading && <h3>{field.heading}</h3>}
              <div class="field">
                <div>
                  <label for={id} id={`${id}-label`}>
                    {field.label}
                  </label>{" "}
                  {overridden.includes(field.name) && <Badge tone="info">set here</Badge>}
                  {field.locked && <Badge tone="plain">operator only</Badge>}
                  <p class="muted" id={`${id}-help`}>
                    {field.help}
                  </p>
                </div>
                <Control id={id} field={field} text={text} />
                {/* A disabled control is not posted, so with its old value it would look emptied. */}
                <input type="hidden" name={`was.${field.name}`} value={was} disabled={field.locked} />
              </div>
            </>
          );
        })}
      </fieldset>
      {!readOnly && (
        <div class="buttons">
          <button type="submit" class="primary" name="action" value={action}>
            {submit}
          </button>
          {children}
        </div>
      )}
    </>
  );
};

const Control: FC<{ id: string; field: Field; text: string }> = ({ id, field, text }) => {
  const { name, kind, options = [], nullable, required, locked, placeholder } = field;
  const shared = { id, name, required, disabled: locked, "aria-describedby": `${id}-help` };
  switch (kind) {
    case "switch":
      return <input {...shared} type="checkbox" value="true" checked={text !== ""} />;
    case "choices":
      return (
        <fieldset class="choices" aria-labelledby={`${id}-label`}>
          {options.map((option) => (
            <label>
              <input type="checkbox" name={name} value={option} checked={text.split("\n").includes(option)} />
              {option}
            </label>
          ))}
        </fieldset>
      );
    case "choice":
      return (
        <select {...shared}>
          {(nullable || (required && !text) ? ["", ...options] : options).map((option) => (
            <option value={option} selected={option === text}>
              {option}
            </option>
          ))}
        </select>
      );
    case "lines":
    case "json":
    case "prose":
      return (
        <textarea
          {...shared}
          rows={3}
          spellcheck={false}
          placeholder={kind === "lines" ? "One on each line" : undefined}
        >
          {text}
        </textarea>
      );
    default:
      return (
        <input
          {...shared}
          type={kind === "secret" ? "password" : kind === "tags" ? "text" : kind}
          value={text}
          step={kind === "number" ? "any" : undefined}
          placeholder={placeholder ?? (nullable ? "None" : undefined)}
          autocomplete={kind === "secret" ? "new-password" : "off"}
        />
      );
  }
};

interface ButtonProps {
  action: string;
  /** Asked before something that cannot be undone. */
  confirm?: string;
  primary?: boolean;
}

/** Another way to submit the form that it stands in. */
export const Button: FC<PropsWithChildren<ButtonProps>> = ({ action, confirm, primary, children }) => (
  <button
    type="submit"
    name="action"
    value={action}
    class={primary ? "primary" : confirm && "danger"}
    data-confirm={confirm}
    formnovalidate
  >
    {children}
  </button>
);

/** Buttons that act on one thing and need no fields. */
export const Actions: FC<PropsWithChildren<{ target?: string; to?: string }>> = (props) => (
  <PostForm class="actions" {...props} />
);

/** A form that stays out of the way until it is wanted, or has been refused. */
export const Folded: FC<PropsWithChildren<FormProps & { title: string }>> = ({ title, ...form }) => {
  const posted = useContext(Posted);
  return (
    <details open={posted?.get("action") === form.action && targetOf(posted) === (form.target ?? "")}>
      <summary class="button">{title}</summary>
      <Form {...form} />
    </details>
  );
};

export function targetOf(form: URLSearchParams): string {
  return form.get("target") ?? "";
}

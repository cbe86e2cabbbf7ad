import type { Child, FC, PropsWithChildren } from "hono/jsx";
import { dollars } from "../format.ts";
import type { Visit } from "../visit.ts";

export type Tone = "good" | "bad" | "warn" | "info" | "plain";

export const Card: FC<PropsWithChildren<{ title?: Child; note?: Child; aside?: Child }>> = (props) => (
  <section class="card">
    {props.title && (
      <header>
        <div>
          <h2>{props.title}</h2>
          {props.note && <p class="muted">{props.note}</p>}
        </div>
        {props.aside}
      </header>
    )}
    {props.children}
  </section>
);

export const Stat: FC<{ label: string; value: Child; note?: Child }> = ({ label, value, note }) => (
  <div class="card stat">
    <h2>{label}</h2>
    <p class="figure">{value}</p>
    <p class="muted">{note}</p>
  </div>
);

export const Badge: FC<PropsWithChildren<{ tone?: Tone }>> = ({ tone = "plain", children }) => (
  <span class={`badge ${tone}`}>{children}</span>
);

/** One line of a list with the class "happenings". */
export const Happening: FC<PropsWithChildren<{ tone: Tone; label: string }>> = ({
  tone,
  label,
  children,
}) => (
  <li>
    <Badge tone={tone}>{label}</Badge> <div>{children}</div>
  </li>
);

export const Alert: FC<PropsWithChildren<{ tone: Tone; title: string }>> = ({ tone, title, children }) => (
  <div class={`alert ${tone}`} role={tone === "bad" ? "alert" : "status"}>
    <strong>{title}</strong>
    {children && <div>{children}</div>}
  </div>
);

export const Empty: FC<PropsWithChildren<{ title: string }>> = ({ title, children }) => (
  <div class="empty">
    <strong>{title}</strong>
    {children && <p class="muted">{children}</p>}
  </div>
);

/** Text kept exactly. The inner element stops the browser from dropping a leading line feed. */
export const Verbatim: FC<{ text: string }> = ({ text }) => (
  <pre tabindex={0}>
    <code>{text}</code>
  </pre>
);

export const Copyable: FC<{ text: string }> = ({ text }) => (
  <div class="copyable">
    <Verbatim text={text} />
    <button type="button" data-copy hidden>
      Copy
    </button>
  </div>
);

/** A saving, or a loss shown as one. */
export const Saving: FC<{ usd: number | null; format?: typeof dollars }> = ({ usd, format = dollars }) => {
  const text = format(usd);
  return <span class={usd && text !== format(0) ? (usd > 0 ? "gain" : "loss") : undefined}>{text}</span>;
};

/** A name, with a second line in small type. */
export const Named: FC<{ name: Child; note: Child }> = ({ name, note }) => (
  <>
    <div class="name">{name}</div>
    <div class="muted">{note}</div>
  </>
);

export interface Column<Row> {
  head: string;
  cell(row: Row): Child;
  /** Numbers are set to the right, and "long" cells take the room that is left. On a phone a "whole" cell, such as an address, gets a line. */
  kind?: "number" | "long" | "whole" | "actions";
}

export function Table<Row>(props: {
  rows: Row[];
  columns: Column<NoInfer<Row>>[];
  empty: Child;
}): ReturnType<FC> {
  const { rows, columns, empty } = props;
  if (rows.length === 0) return typeof empty === "string" ? <Empty title={empty} /> : <div>{empty}</div>;
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {columns.map(({ head, kind }) => (
              <th scope="col" class={kind}>
                {kind === "actions" ? <span class="unseen">{head}</span> : head}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              {columns.map(({ head, cell, kind }) => (
                <td class={kind} data-head={head}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export const Pager: FC<{ visit: Visit; next: string | null }> = ({ visit, next }) =>
  next || visit.query.cursor ? (
    <nav class="pager" aria-label="Pages">
      {visit.query.cursor && (
        <a class="button" href={visit.here()}>
          Back to the start
        </a>
      )}
      {next && (
        <a class="button" rel="next" href={visit.here({ cursor: next })}>
          Next page
        </a>
      )}
    </nav>
  ) : null;

/** Links that set one query parameter. */
export const Segments: FC<{
  visit: Visit;
  name: string;
  label: string;
  current: string;
  options: Record<string, string>;
}> = (props) => (
  <nav class="segments" aria-label={props.label}>
    {Object.entries(props.options).map(([value, label]) => (
      <a
        href={props.visit.here({ [props.name]: value })}
        aria-current={value === props.current ? "true" : undefined}
      >
        {label}
      </a>
    ))}
  </nav>
);

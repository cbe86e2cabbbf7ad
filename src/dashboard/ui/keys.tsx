import type { FC } from "hono/jsx";
import type { Item } from "../../api/client.ts";
import { dollars, moment } from "../format.ts";
import { path, type Visit } from "../visit.ts";
import { Badge, Named, Table } from "./basics.tsx";

export type Key = Item<"GET /api/tenants/{tenantId}/keys">;
export type Person = Item<"GET /api/tenants/{tenantId}/people">;

export const keyLink = (visit: Visit, id: string): string => visit.link(path`/keys/${id}`);

export function budgetsOf({
  budgetUsd,
  dailyBudgetUsd,
  spent,
}: Key): { period: string; limit: number; used: number }[] {
  const both = [
    { period: "this month", limit: budgetUsd, used: spent?.monthUsd ?? 0 },
    { period: "today", limit: dailyBudgetUsd, used: spent?.dayUsd ?? 0 },
  ];
  return both.flatMap(({ limit, ...rest }) => (limit === null ? [] : [{ limit, ...rest }]));
}

/** Says "active" only of a key that nothing holds back. */
export const KeyStatus: FC<{ of: Key }> = ({ of: key }) => {
  if (key.status !== "active") return <Badge>{key.status}</Badge>;
  const spent = budgetsOf(key).some(({ used, limit }) => used >= limit);
  return (
    <span class="badges">
      {spent && <Badge tone="bad">budget spent</Badge>}
      {key.replacedBy && <Badge tone="warn">replaced</Badge>}
      {key.paused && <Badge tone="warn">rewriting paused</Badge>}
      {!spent && !key.replacedBy && !key.paused && <Badge tone="good">active</Badge>}
    </span>
  );
};

/** When a working key will stop, if it is known to. */
export function endOf({ status, expiresAt, lapsesAt }: Key, timeZone: string): string | undefined {
  const [first] = [expiresAt, lapsesAt].filter((time) => time !== null).sort();
  return status === "active" && first ? `until ${moment(first, timeZone)}` : undefined;
}

export const KeyTable: FC<{ visit: Visit; keys: Key[]; people: Person[]; empty: string }> = ({
  visit,
  keys,
  people,
  empty,
}) => {
  const names = new Map(people.map(({ id, name }) => [id, name]));
  const order = (key: Key): string => [key.status, names.get(key.ownerId), key.name].join(" ");
  return (
    <Table
      rows={keys.toSorted((a, b) => order(a).localeCompare(order(b)))}
      empty={empty}
      columns={[
        {
          head: "Key",
          kind: "long",
          cell: (key) => (
            <Named
              name={<a href={keyLink(visit, key.id)}>{key.name}</a>}
              note={
                <>
                  {key.hint} · <span class="unbroken">{key.id}</span>
                </>
              }
            />
          ),
        },
        { head: "Owner", kind: "whole", cell: (key) => names.get(key.ownerId) },
        { head: "Role", cell: (key) => key.role },
        {
          head: "Budget",
          cell: (key) =>
            budgetsOf(key).length === 0
              ? "None"
              : budgetsOf(key).map(({ used, limit, period }) => (
                  <div>
                    {dollars(used)} of {dollars(limit)}
                    <div class="muted">{period}</div>
                  </div>
                )),
        },
        { head: "Last used", cell: (key) => moment(key.lastUsedAt, visit.timeZone) },
        {
          head: "Status",
          kind: "whole",
          cell: (key) => <Named name={<KeyStatus of={key} />} note={endOf(key, visit.timeZone)} />,
        },
      ]}
    />
  );
};

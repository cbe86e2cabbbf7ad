import { type Command, Option } from "commander";
import type { Item } from "../../src/api/client.ts";
import { parseTags } from "../../src/tenancy/tags.ts";
import { commaList, day, dollars, NONE, orNone, seconds, wholeNumber } from "../arguments.ts";
import { Failure } from "../failure.ts";
import { note, plain, print, table, wantsJson } from "../output.ts";
import { connectToTenant, tenantOption } from "../tenant.ts";

type Key = Item<"GET /api/tenants/{tenantId}/keys">;
type Options = Record<string, unknown>;

export function addKeys(program: Command): void {
  const keys = program
    .command("keys")
    .description("create, list, change, rotate and revoke a tenant's keys")
    .addOption(tenantOption());

  keys
    .command("list")
    .description("list keys")
    .option("--all", "include revoked and expired keys")
    .action(async ({ all }: Options, command: Command) => {
      const { client } = await connectToTenant(command);
      const found = (await client.all("GET /api/tenants/{tenantId}/keys")).filter(
        (key) => all || key.status === "active",
      );
      print(command, found, keyTable(found));
    });

  withTerms(keys.command("create <name>"))
    .description("create a key, and print it this once")
    .addOption(new Option("--email <address>", "the person it belongs to, added if new").conflicts("owner"))
    .option("--owner <id>", "the existing person or app it belongs to")
    .action(async (name: string, { owner, ...options }: Options, command: Command) => {
      const { client } = await connectToTenant(command);
      const body = { name, ownerId: owner, ...termsOf(options) };
      printIssued(command, await client.call("POST /api/tenants/{tenantId}/keys", { body }));
    });

  withTerms(keys.command("update <id>"))
    .description(`change a key; "${NONE}" removes a limit`)
    .option("--name <name>", "a new name")
    .action(async (id: string, options: Options, command: Command) => {
      if (Object.keys(options).length === 0)
        throw new Failure("Say what to change. --help lists the options.", "usage");
      const { client } = await connectToTenant(command);
      const key = await client.call("PATCH /api/tenants/{tenantId}/keys/{keyId}", {
        keyId: id,
        body: termsOf(options),
      });
      print(command, key, keyTable([key]));
    });

  keys
    .command("rotate <id>")
    .description("replace a key with one that has the same owner, terms and spending")
    .option(
      "--overlap <time>",
      "how long the old key still works, such as 0, 1h or 7d (default: 1d)",
      seconds,
    )
    .action(async (id: string, { overlap }: Options, command: Command) => {
      const { client } = await connectToTenant(command);
      const body = { overlapSeconds: overlap };
      printIssued(
        command,
        await client.call("POST /api/tenants/{tenantId}/keys/{keyId}/rotate", { keyId: id, body }),
      );
    });

  keys
    .command("revoke <id>")
    .description("revoke a key")
    .action(async (id: string, _, command: Command) => {
      const { client } = await connectToTenant(command);
      await client.send("DELETE /api/tenants/{tenantId}/keys/{keyId}", { keyId: id });
      print(command, { id, revoked: true }, `Revoked ${id}. It stops working everywhere within a minute.`);
    });
}

function withTerms(command: Command): Command {
  const rate = orNone(wholeNumber(1, 1e12));
  return command
    .addOption(
      new Option("--role <role>", "what it may do (at first: member)").choices(["admin", "member", "viewer"]),
    )
    .option(
      "--models <list>",
      "the models it may call, comma-separated, with * as a wildcard",
      orNone(commaList),
    )
    .option(
      "--expires <when>",
      "a length of time such as 90d, or the first day (UTC) without it",
      orNone(expiry),
    )
    .option("--tags <tags>", 'put on all its requests, such as "team=search, env=ci"', (text) =>
      text === NONE ? {} : parseTags(text, "--tags"),
    )
    .option("--budget-usd <dollars>", "per calendar month", orNone(dollars))
    .option("--daily-budget-usd <dollars>", "per day", orNone(dollars))
    .option("--requests-per-minute <n>", "its request rate", rate)
    .option("--tokens-per-minute <n>", "its token rate", rate);
}

function expiry(text: string): string {
  return new Date(text.includes("-") ? day(text) : Date.now() + seconds(text) * 1000).toISOString();
}

/** The options are named after the API's fields. */
function termsOf({ name, expires, ...rest }: Options): Options {
  const terms = Object.entries({ ...rest, expiresAt: expires });
  return {
    ...Object.fromEntries(terms.map(([field, value]) => [field, value === NONE ? null : value])),
    ...(name !== undefined && { name }),
  };
}

/** The key stands alone on standard output, so that `KEY=$(trimtab keys create …)` works. */
function printIssued(command: Command, issued: Key & { key: string }): void {
  if (!wantsJson(command))
    note(`${issued.id} (${plain(issued.name)}, ${issued.role}). The key is shown only now:`);
  print(command, issued, issued.key);
}

function keyTable(keys: Key[]): string {
  const rows = keys.map((key) => [
    key.id,
    key.name,
    key.hint,
    key.role,
    key.status,
    key.budgetUsd === null ? null : `$${key.budgetUsd}`,
    key.expiresAt?.slice(0, 10),
    key.lastUsedAt?.slice(0, 10),
  ]);
  return table([["ID", "NAME", "KEY", "ROLE", "STATUS", "MONTHLY BUDGET", "EXPIRES", "LAST USED"], ...rows]);
}

import type { Command } from "commander";
import { address } from "./arguments.ts";
import { Client } from "./client.ts";
import { Failure, messageOf } from "./failure.ts";
import { readState, stateFolderOf } from "./local/state.ts";

export const DEFAULT_PORT = 8787;

/** Whom a command would rather act as, when it could be either. */
export type Identity = "tenant" | "operator";

/** Finds the gateway and a token: from the flags, else the environment, else the local gateway's state. */
export function locate(command: Command, prefer: Identity = "tenant"): { url: string; token?: string } {
  const flags = command.optsWithGlobals<{ url?: string; key?: string; state?: string }>();
  const choose = (key?: string, operatorToken?: string): string | undefined =>
    prefer === "operator" ? operatorToken || key : key || operatorToken;

  const url = flags.url ?? urlFromEnvironment();
  const token = (flags.key || choose(process.env.TRIMTAB_KEY, process.env.TRIMTAB_ADMIN_TOKEN))?.trim();
  if (url && token) return { url, token };

  const local = readState(stateFolderOf(flags.state));
  // The local gateway's secrets go to the local gateway alone.
  if (url && url.replace("//localhost", "//127.0.0.1") !== local?.url) return { url };
  return {
    url: url ?? local?.url ?? `http://127.0.0.1:${DEFAULT_PORT}`,
    token: token || choose(local?.key, local?.adminToken),
  };
}

export function connect(command: Command, prefer: Identity = "tenant"): Client {
  const { url, token } = locate(command, prefer);
  if (token) return new Client(url, token);
  const variable = prefer === "operator" ? "TRIMTAB_ADMIN_TOKEN" : "TRIMTAB_KEY";
  throw new Failure(
    `No key for ${url}. Set ${variable}, or start a local gateway with "trimtab serve".`,
    "denied",
  );
}

function urlFromEnvironment(): string | undefined {
  try {
    return process.env.TRIMTAB_URL ? address(process.env.TRIMTAB_URL) : undefined;
  } catch (error) {
    throw new Failure(`TRIMTAB_URL is invalid. ${messageOf(error)}`, "usage");
  }
}

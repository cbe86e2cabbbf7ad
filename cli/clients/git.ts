import { spawnSync } from "node:child_process";
import { repoOf } from "../../src/agents/checkout.ts";

/** Empty outside a repository, and where git is not installed. */
function git(...args: string[]): string {
  const { status, stdout } = spawnSync("git", args, { encoding: "utf8", timeout: 2000 });
  return status === 0 ? stdout.trim() : "";
}

/** Names the current repository and branch to the gateway. A remote's credentials never leave this process. */
export function checkoutHeaders(): Record<string, string> {
  const root = git("rev-parse", "--show-toplevel");
  if (!root) return {};
  const remotes = git("remote").split("\n");
  const remote = remotes.includes("origin") ? "origin" : remotes[0];
  const named = {
    "x-trimtab-repo": repoOf((remote && git("remote", "get-url", "--", remote)) || root),
    "x-trimtab-branch": git("branch", "--show-current"),
  };
  // Clients split their lists of headers at commas, and refuse what is not ASCII.
  return Object.fromEntries(
    Object.entries(named).flatMap(([name, value]) => (value ? [[name, encodeURIComponent(value)]] : [])),
  );
}

import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { z } from "zod";
import { Failure } from "../failure.ts";

const BIN = join(dirname(createRequire(import.meta.url).resolve("wrangler/package.json")), "bin/wrangler.js");

/** Runs the package's own wrangler in a deployment's folder, where it finds that deployment's configuration. */
export class Wrangler {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** A step that the user watches, and can answer if wrangler asks something. */
  run(args: string[], env: Record<string, string> = {}): void {
    const { status } = spawnSync(process.execPath, [BIN, ...args], {
      ...this.#options(env),
      // Standard output is kept for the result.
      stdio: ["inherit", process.stderr, process.stderr],
    });
    if (status !== 0) throw failed(args, "Its reason is above.");
  }

  /** A question with a JSON answer. A failure whose wording matches `absent` is no answer, not an error. */
  ask<T>(args: string[], schema: z.ZodType<T>, absent?: RegExp): T | undefined {
    const { status, stdout, stderr } = spawnSync(process.execPath, [BIN, ...args], {
      ...this.#options({ WRANGLER_LOG: "log" }),
      encoding: "utf8",
    });
    const said = stripVTControlCharacters(`${stderr}${stdout}`).trim();
    if (status !== 0) {
      if (absent?.test(said)) return undefined;
      throw failed(args, `It said:\n${said}`);
    }
    try {
      // Notices, such as the one about a proxy, can come before the JSON.
      return schema.parse(JSON.parse(stdout.slice(stdout.search(/^[[{]/m))));
    } catch {
      throw failed(args, `Its answer was not understood:\n${said}`);
    }
  }

  #options(env: Record<string, string>): { cwd: string; env: NodeJS.ProcessEnv } {
    return { cwd: this.#folder, env: { WRANGLER_HIDE_BANNER: "true", ...process.env, ...env } };
  }
}

function failed(args: string[], reason: string): Failure {
  const step = args.slice(0, 2).filter((word) => !word.startsWith("-"));
  return new Failure(`"wrangler ${step.join(" ")}" failed, and deploying again is safe. ${reason}`);
}

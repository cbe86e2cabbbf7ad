import type { Command } from "commander";
import { connect } from "../connect.ts";
import { Failure } from "../failure.ts";
import { print, wantsJson } from "../output.ts";

const NOTHING = /^\[trimtab: nothing retrieved: (.*)\]$/;

export function addRetrieve(program: Command): void {
  program
    .command("retrieve")
    .description("print the exact original behind a [trimtab: … ref=REF] marker")
    .argument("<ref>")
    .option("--find <text>", "only the matches of a literal string, with context")
    .option("--lines <range>", "only a range such as 120-180")
    .action(async (given: string, query: { find?: string; lines?: string }, command: Command) => {
      // People paste the end of the marker, or all of it.
      const ref = /r\d{20}/.exec(given)?.[0] ?? given;
      const response = await connect(command).send("GET /api/originals/{ref}", { ref, ...query });
      // Bytes, because decoding the response as text would drop a byte order mark.
      const bytes = Buffer.from(await response.arrayBuffer());
      // As with grep, finding nothing is a failure, so that a script does not take the reason for the text.
      const reason = (query.find || query.lines) && NOTHING.exec(bytes.toString())?.[1];
      if (reason) throw new Failure(`Nothing was retrieved: ${reason}.`);
      if (wantsJson(command)) print(command, { ref, text: bytes.toString() }, "");
      else process.stdout.write(bytes);
    });
}

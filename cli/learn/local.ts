import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { decide, decisionSchema, reviewableSchema, rulesOf } from "../../src/memory/learn/rules.ts";
import { Failure, messageOf } from "../failure.ts";
import { defaultLogFolders, describeProblem, findLogs, readLogs } from "../logs/index.ts";
import { note, plain } from "../output.ts";
import { writePrivateFile } from "../private-file.ts";
import { scan } from "./scan.ts";
import type { RuleSource } from "./source.ts";

/** The last survey is kept without its evidence, so that a rule can be reviewed without the logs. */
const stateSchema = z.object({
  version: z.literal(1),
  surveyed: z.array(reviewableSchema),
  decisions: z.array(decisionSchema),
});

const MAX_PROBLEMS_SHOWN = 20;

function readRules(file: string): z.infer<typeof stateSchema> {
  if (!existsSync(file)) return { version: 1, surveyed: [], decisions: [] };
  try {
    return stateSchema.parse(JSON.parse(readFileSync(file, "utf8").trim()));
  } catch {
    throw new Failure(`${file} is damaged. Mend it, or delete it to forget your decisions on rules.`);
  }
}

/** Rules from logs on this machine. Nothing leaves it. */
export function localSource(stateFolder: string, paths: string[]): RuleSource {
  const file = join(stateFolder, "rules.json");
  const state = readRules(file);
  const save = (): void => writePrivateFile(file, state);

  const survey: RuleSource["survey"] = async () => {
    // Under `trimtab wrap`, a Gemini CLI that had never run before keeps its logs in the state folder.
    const wrapped = [join(stateFolder, "gemini", ".gemini", "tmp")].filter((folder) => existsSync(folder));
    const files = await findLogs(paths.length > 0 ? paths : [...defaultLogFolders(), ...wrapped]).catch(
      (error) => {
        throw new Failure(messageOf(error), "usage");
      },
    );
    let problems = 0;
    const conversations = readLogs(files, {
      onProblem: (problem) => ++problems <= MAX_PROBLEMS_SHOWN && note(plain(describeProblem(problem))),
    });
    const history = await scan(conversations, state.decisions);
    if (problems > MAX_PROBLEMS_SHOWN) note(`Skipped ${problems - MAX_PROBLEMS_SHOWN} more.`);
    const count = [...history.traffic.values()].reduce((sum, project) => sum + project.conversations, 0);
    if (count === 0)
      throw new Failure("Found no conversations. Name the logs, or a folder of them: trimtab learn PATH");
    note(`Conversations read: ${count}. Projects: ${history.traffic.size}.`);

    const rules = rulesOf(history);
    state.surveyed = rules.map((rule) => reviewableSchema.parse(rule));
    try {
      save();
    } catch (error) {
      note(`These rules cannot be reviewed from here: ${messageOf(error)}`);
    }
    return rules;
  };

  return {
    survey,
    async review(id, review) {
      if (paths.length > 0 && !state.surveyed.some((rule) => rule.id === id)) await survey();
      const earlier = state.decisions.find((decision) => decision.id === id);
      const rule =
        state.surveyed.find((each) => each.id === id) ??
        (earlier && {
          ...earlier,
          conversations: earlier.before.affected,
          ofConversations: earlier.before.conversations,
        });
      if (!rule) throw new Failure(`There is no rule ${id}. "trimtab learn" lists them.`, "usage");
      const decision = decide(rule, earlier, review, process.env.USER || process.env.USERNAME || "you");
      state.decisions = [...state.decisions.filter((other) => other !== earlier), decision];
      save();
      return decision;
    },
    async decided() {
      const rank = ({ id }: { id: string }): number => state.surveyed.findIndex((rule) => rule.id === id);
      return state.decisions.toSorted((a, b) => rank(a) - rank(b));
    },
    async markApplied(id) {
      for (const decision of state.decisions) if (decision.id === id) decision.appliedAt ??= Date.now();
      save();
    },
  };
}

import type { Command } from "commander";
import { projectSchema } from "../../src/memory/project.ts";
import { Refusal } from "../../src/refusal.ts";
import type { LearnOptions } from "../commands/learn.ts";
import { connect } from "../connect.ts";
import { Failure } from "../failure.ts";
import { stateFolderOf } from "../local/state.ts";
import { note, plain, print } from "../output.ts";
import { apply } from "./apply.ts";
import { localSource } from "./local.ts";
import { describeRules } from "./report.ts";
import { gatewaySource, type RuleSource, type Wording } from "./source.ts";

export async function learn(paths: string[], given: LearnOptions, command: Command): Promise<void> {
  const options = checked(paths, given);
  const source = options.gateway
    ? gatewaySource(connect(command))
    : localSource(stateFolderOf(command.optsWithGlobals().state), paths);
  try {
    const reviewed = await review(source, options);
    const summary = reviewed.map(({ id, status, text }) => plain(`${id} ${status}: ${text}`)).join("\n");
    if (options.apply) {
      if (summary) note(summary);
      await apply(source, options, command);
    } else if (summary) print(command, { rules: reviewed }, summary);
    else await survey(source, options, command);
  } catch (error) {
    throw error instanceof Refusal ? new Failure(error.message, "usage", error.code) : error;
  }
}

function checked(paths: string[], options: LearnOptions): LearnOptions {
  const project = projectSchema.optional().safeParse(options.project);
  const misuse = [
    options.gateway && paths.length > 0 && "--gateway reads no local logs. Leave out one or the other.",
    options.text !== undefined && options.approve?.length !== 1 && "--text needs --approve with one id.",
    (options.file || options.yes) && !options.apply && "--file and --yes go with --apply.",
    !project.success && "--project takes a name of up to 100 printable characters.",
  ].find(Boolean);
  if (misuse) throw new Failure(misuse, "usage");
  return { ...options, project: project.data };
}

async function review(
  source: RuleSource,
  { approve = [], reject = [], text }: LearnOptions,
): Promise<Wording[]> {
  const reviewed: Wording[] = [];
  for (const id of approve) reviewed.push(await source.review(id, { status: "approved", text }));
  for (const id of reject) reviewed.push(await source.review(id, { status: "rejected" }));
  return reviewed;
}

async function survey(
  source: RuleSource,
  { project, all, gateway }: LearnOptions,
  command: Command,
): Promise<void> {
  const rules = (await source.survey()).filter((rule) => !project || rule.project === project);
  if (gateway && rules.length === 0)
    note("The gateway learns only while the tenant's setting `learn` is on.");
  const shown = rules.filter((rule) => all || rule.status === "proposed" || rule.status === "approved");
  const next = gateway ? "trimtab learn --gateway" : "trimtab learn";
  print(command, { rules: shown }, describeRules(shown, rules.length - shown.length, next));
}

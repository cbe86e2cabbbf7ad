import { hash } from "node:crypto";
import type { Tally } from "../../src/memory/learn/effect.ts";
import { findLessons } from "../../src/memory/learn/find.ts";
import {
  type Case,
  type Decision,
  type History,
  type Sighting,
  wasteOf,
} from "../../src/memory/learn/rules.ts";
import type { ObservedCall } from "../../src/memory/learn/types.ts";
import { folderIn, projectOfFolder } from "../../src/memory/project.ts";
import { countTokens } from "../../src/tokens/index.ts";
import type { Block, Conversation } from "../logs/index.ts";

/** What is kept of a conversation once it has been read. */
interface Digest {
  project: string;
  startedAt: number | undefined;
  requests: number;
  sightings: (Sighting & { ruleId: string; wastedTokens: number })[];
}

/** Reads conversations one at a time into what the gateway would have recorded of them. */
export async function scan(
  conversations: AsyncIterable<Conversation>,
  decisions: Decision[],
): Promise<History> {
  const byId = new Map<string, Digest>();
  for await (const conversation of conversations) {
    const digest = digestOf(conversation);
    // Resuming a session can copy its history into a second file. The longer one stands for both.
    if (digest.requests > (byId.get(conversation.id)?.requests ?? 0)) byId.set(conversation.id, digest);
  }
  const byProject = Map.groupBy(byId.values(), (digest) => digest.project);

  const history: History = { cases: [], decisions, traffic: new Map(), since: new Map() };
  for (const [project, digests] of byProject) {
    const requests = digests.reduce((sum, digest) => sum + digest.requests, 0);
    history.traffic.set(project, { conversations: digests.length, requests });
    history.cases.push(...casesOf(project, digests));
  }
  for (const { id, project, appliedAt = Infinity } of decisions)
    history.since.set(
      id,
      tallyOf(id, byProject.get(project)?.filter(({ startedAt = 0 }) => startedAt > appliedAt) ?? []),
    );
  return history;
}

function tallyOf(id: string, digests: Digest[]): Tally {
  const affected = digests.filter(({ sightings }) => sightings.some(({ ruleId }) => ruleId === id));
  return { conversations: digests.length, affected: affected.length };
}

function casesOf(project: string, digests: Digest[]): Case[] {
  const cases = new Map<string, Case>();
  for (const { sightings } of digests)
    for (const [id, seen] of Map.groupBy(sightings, (sighting) => sighting.ruleId)) {
      const total = cases.get(id) ?? {
        id,
        project,
        samples: [],
        failures: 0,
        wastedTokens: 0,
        conversations: 0,
      };
      cases.set(id, total);
      total.samples.push(...seen.slice(0, 1));
      total.failures += seen.length;
      total.wastedTokens += seen.reduce((sum, sighting) => sum + sighting.wastedTokens, 0);
      total.conversations++;
    }
  for (const { samples } of cases.values()) samples.sort((a, b) => (b.at ?? 0) - (a.at ?? 0));
  return [...cases.values()];
}

function textOf(block: Block): string {
  if (block.type === "text") return block.text;
  if (block.type === "tool_use") return JSON.stringify(block.input);
  return block.content;
}

function digestOf({ file, client, cwd, repository, system, tools, messages }: Conversation): Digest {
  const opening = [system, ...(messages[0]?.content.map(textOf) ?? [])].join("\n");
  const project = projectOfFolder(cwd ?? repository ?? folderIn(opening));
  const steps: (ObservedCall & { at: number | undefined; promptTokens: number })[] = [];
  const calls = new Map<string, Block & { type: "tool_use" }>();
  let promptTokens = countTokens(system + JSON.stringify(tools));
  for (const { content, at, promptTokens: reported } of messages) {
    // Our own count misses what the log leaves out, such as the tools and the system prompt.
    promptTokens = reported ?? promptTokens;
    // The calls of one turn share the request that a failure wastes.
    const results = content.filter((block) => block.type === "tool_result");
    for (const block of results) {
      const { name = "", input } = calls.get(block.tool_use_id) ?? {};
      const step = { name, input, result: textOf(block), failed: block.is_error === true };
      steps.push({ ...step, at, promptTokens: promptTokens / results.length });
    }
    for (const block of content) {
      if (block.type === "tool_use") calls.set(block.id, block);
      promptTokens += countTokens(textOf(block));
    }
  }
  return {
    project,
    startedAt: messages[0]?.at,
    requests: messages.filter((message) => message.role === "assistant").length,
    sightings: findLessons(steps).map((finding) => ({
      ...{
        lesson: finding.lesson,
        quotes: finding.quotes,
        conversation: file,
        client,
        at: steps[finding.index]?.at,
      },
      ruleId: hash("sha256", `${project}\0${finding.lesson.wording}`).slice(0, 10),
      wastedTokens: wasteOf(finding, steps[finding.index]?.promptTokens ?? 0),
    })),
  };
}

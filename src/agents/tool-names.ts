// What a tool's name says of where it comes from.
import { BRIEF_TOOL, PLAN_TOOL, SUBAGENT_TOOL, THINKING_TOOL } from "./tools.ts";

/** Without case or separators, since agents spell one tool `WebFetch`, `webfetch` and `web_fetch`. */
const CORE_TOOLS = new Set(
  `bash shell terminal powershell exec execcommand executecommand runcommand runshellcommand runterminalcmd
   writestdin read readfile readmanyfiles view viewimage write writefile writetofile create createfile edit
   editfile multiedit replace replaceinfile strreplace strreplaceeditor applypatch applydiff patch glob grep
   grepsearch searchfiles codebasesearch ls list listdir listdirectory listfiles webfetch websearch todoread
   question finish done submit finalanswer attemptcompletion structuredoutput`.split(/\s+/),
);
const CORE_KINDS = [PLAN_TOOL, BRIEF_TOOL, SUBAGENT_TOOL, THINKING_TOOL, /trimtab_retrieve$/];

/** Whether an agent needs the tool in nearly every conversation, or cannot end one without it. */
export function isCoreTool(name: string): boolean {
  return (
    CORE_TOOLS.has(name.toLowerCase().replace(/[_-]/g, "")) || CORE_KINDS.some((kind) => kind.test(name))
  );
}

/** The MCP server in `mcp__server__tool`, or in Gemini CLI's `mcp_server_tool`. */
export function serverOf(name: string): string | undefined {
  return /^mcp__(.+?)__/.exec(name)?.[1] ?? /^mcp_([^_]+)_/.exec(name)?.[1];
}

const VERB =
  /^(?:get|set|list|read|write|create|add|update|edit|delete|remove|search|find|fetch|run|send|check|start|stop)$/i;
const MIN_SERVER_TOOLS = 3;

/** Other clients write `server_tool`, so a first word that several names share counts, unless it is a verb. */
export function serversOf(names: string[]): (string | undefined)[] {
  const firstWordOf = (name: string): string =>
    isCoreTool(name) ? "" : (/^([^_.-]+)[_.-]/.exec(name)?.[1] ?? "");
  const uses = new Map<string, number>();
  for (const word of names.map(firstWordOf)) uses.set(word, (uses.get(word) ?? 0) + 1);
  return names.map((name) => {
    const word = firstWordOf(name);
    const isServer = word && !VERB.test(word) && (uses.get(word) ?? 0) >= MIN_SERVER_TOOLS;
    return serverOf(name) ?? (isServer ? word : undefined);
  });
}

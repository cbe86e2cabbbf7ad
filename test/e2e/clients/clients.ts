// How each real client is started without a terminal, and how a model calls its tools.
import { join } from "node:path";

const patchOf = (name, before, after) =>
  `*** Begin Patch\n*** Update File: ${name}\n@@\n-${before}\n+${after}\n*** End Patch`;
const codexShell = (cmd: string) => ({
  name: "exec",
  input: `text((await tools.exec_command(${JSON.stringify({ cmd })})).output);`,
});

export const CLIENTS = {
  claude: {
    provider: "anthropic",
    ownKey: { ANTHROPIC_API_KEY: "sk-own" },
    env: {
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_TELEMETRY: "1",
      DISABLE_AUTOUPDATER: "1",
      DISABLE_ERROR_REPORTING: "1",
    },
    files: {},
    start: (prompt) => ["-p", prompt, "--allowedTools", "Bash,Read,Edit"],
    resume: (prompt) => ["--continue", "-p", prompt, "--allowedTools", "Bash,Read,Edit"],
    shell: (command) => ({ name: "Bash", input: { command } }),
    read: (folder, name) => ({ name: "Read", input: { file_path: join(folder, name) } }),
    edit: (folder, name, old_string, new_string) => ({
      name: "Edit",
      input: { file_path: join(folder, name), old_string, new_string },
    }),
  },

  codex: {
    provider: "openai",
    ownKey: { OPENAI_API_KEY: "sk-own" },
    env: {},
    files: {
      ".codex/config.toml": `check_for_update_on_startup = false
sandbox_mode = "workspace-write"
analytics.enabled = false
feedback.enabled = false
`,
    },
    start: (prompt) => ["exec", prompt],
    resume: (prompt) => ["exec", "resume", "--last", prompt],
    shell: codexShell,
    read: (_, name) => codexShell(`cat ${name}`),
    edit: (_, ...change) => ({
      name: "exec",
      input: `text(await tools.apply_patch(${JSON.stringify(patchOf(...change))}));`,
    }),
  },

  gemini: {
    provider: "gemini",
    ownKey: { GEMINI_API_KEY: "sk-own" },
    env: { GEMINI_CLI_TRUST_WORKSPACE: "true" },
    files: {
      ".gemini/settings.json": JSON.stringify({
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      }),
    },
    start: (prompt) => ["--approval-mode", "yolo", "-m", "gemini-3.8-flash", "-p", prompt],
    resume: (prompt) => ["--resume", "latest", ...CLIENTS.gemini.start(prompt)],
    shell: (command) => ({ name: "run_shell_command", input: { command } }),
    read: (_, file_path) => ({ name: "read_file", input: { file_path } }),
    edit: (_, file_path, old_string, new_string) => ({
      name: "replace",
      input: { file_path, old_string, new_string, instruction: "Change the limit." },
    }),
  },
};

/** With older models, Codex offers its tools one by one instead of through a script. */
export const CODEX_WITH_PLAIN_TOOLS = {
  shell: (cmd) => ({ name: "exec_command", input: { cmd } }),
  read: (_, name) => CODEX_WITH_PLAIN_TOOLS.shell(`cat ${name}`),
  edit: (_, ...change) => ({ name: "apply_patch", input: patchOf(...change) }),
};

/** Clients that are only pointed at the gateway, with the settings that `trimtab setup` prints. */
export const SET_UP_ONLY = {
  copilot: {
    env: { COPILOT_OFFLINE: "true", COPILOT_AUTO_UPDATE: "false" },
    files: {},
    start: (prompt) => ["--model", "claude-sonnet-5-5", "--allow-all-tools", "-p", prompt],
    shell: (command) => ({ name: "bash", input: { command, description: "Build" } }),
  },
  pi: {
    env: { PI_OFFLINE: "1", PI_SKIP_VERSION_CHECK: "1" },
    files: {},
    start: (prompt) => ["--model", "anthropic/claude-sonnet-5-5", "-p", prompt],
    shell: (command) => ({ name: "bash", input: { command } }),
  },
  opencode: {
    env: {
      OPENCODE_DISABLE_AUTOUPDATE: "true",
      OPENCODE_DISABLE_MODELS_FETCH: "true",
      OPENCODE_DISABLE_DEFAULT_PLUGINS: "true",
    },
    files: {},
    start: (prompt) => ["run", "--model", "anthropic/claude-sonnet-5-5", prompt],
    shell: (command) => ({ name: "bash", input: { command, description: "Build" } }),
  },
};

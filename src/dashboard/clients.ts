import { HINT_ADVICE } from "../metering/reports/advice.ts";

export interface ClientSetup {
  name: string;
  /** The `trimtab` command that does the same. */
  command?: string;
  /** Where the text goes. */
  place: string;
  text: string;
}

/**
 * What points each client at a gateway. Each reads the key from TRIMTAB_KEY. Where the tenant has stored a
 * provider's credential, that key is all it needs; otherwise the key travels beside the caller's own.
 */
export function clientSetups(origin: string, hasCredential: (upstream: string) => boolean): ClientSetup[] {
  const exported = (...settings: string[]): string => settings.map((line) => `export ${line}`).join("\n");
  const sdk = (name: string, upstream: string, baseUrl: string): ClientSetup => ({
    name: `${name} SDK`,
    place: "In TypeScript",
    text: [
      `const client = new ${name}({`,
      `  baseURL: "${baseUrl}",`,
      hasCredential(upstream)
        ? "  apiKey: process.env.TRIMTAB_KEY,"
        : '  defaultHeaders: { "x-trimtab-key": process.env.TRIMTAB_KEY },',
      "});",
    ].join("\n"),
  });
  return [
    {
      name: "Claude Code",
      command: "trimtab wrap claude",
      place: "In your shell. The last three lines restore what a custom address turns off",
      text: exported(
        `ANTHROPIC_BASE_URL=${origin}`,
        hasCredential("anthropic")
          ? 'ANTHROPIC_AUTH_TOKEN="$TRIMTAB_KEY"'
          : 'ANTHROPIC_CUSTOM_HEADERS="x-trimtab-key: $TRIMTAB_KEY"',
        HINT_ADVICE.deferred_tools_off.setting,
        "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING=1",
        "CLAUDE_CODE_GATEWAY_HINT_HEADERS=1",
      ),
    },
    {
      name: "Codex",
      command: "trimtab wrap codex",
      place: "At the top of ~/.codex/config.toml",
      text: [
        'model_provider = "trimtab"',
        'model_providers.trimtab.name = "Trimtab"',
        `model_providers.trimtab.base_url = "${origin}/v1"`,
        'model_providers.trimtab.wire_api = "responses"',
        ...(hasCredential("openai")
          ? ['model_providers.trimtab.env_key = "TRIMTAB_KEY"']
          : [
              'model_providers.trimtab.env_key = "OPENAI_API_KEY"',
              'model_providers.trimtab.env_http_headers = { "x-trimtab-key" = "TRIMTAB_KEY" }',
            ]),
      ].join("\n"),
    },
    {
      name: "Gemini CLI",
      command: "trimtab wrap gemini",
      place: "In your shell, with API-key sign-in selected",
      text: exported(
        `GOOGLE_GEMINI_BASE_URL=${origin}`,
        hasCredential("gemini")
          ? 'GEMINI_API_KEY="$TRIMTAB_KEY"'
          : 'GEMINI_CLI_CUSTOM_HEADERS="x-trimtab-key: $TRIMTAB_KEY"',
      ),
    },
    sdk("Anthropic", "anthropic", origin),
    sdk("OpenAI", "openai", `${origin}/v1`),
  ];
}

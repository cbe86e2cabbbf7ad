import { headerList, jsonSnippet, type Recipe, THEIR_KEY, type Variables } from "./recipe.ts";
import type { Route } from "./route.ts";

/** What Claude Code does by itself against Anthropic's address, and needs telling to do elsewhere. */
export const RESTORED = {
  // Without it, every MCP tool's schema is sent on every request.
  ENABLE_TOOL_SEARCH: "true",
  CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING: "1",
  // Labels side requests and compactions, which the gateway must not fold.
  CLAUDE_CODE_GATEWAY_HINT_HEADERS: "1",
};

const MANAGED_FILES =
  "/etc/claude-code/managed-settings.json (macOS: /Library/Application Support/ClaudeCode/, Windows: C:\\Program Files\\ClaudeCode\\)";

export function addressing({ kind, base, versionedBase }: Route): Variables {
  const direct = {
    CLAUDE_CODE_USE_BEDROCK: undefined,
    CLAUDE_CODE_USE_VERTEX: undefined,
    CLAUDE_CODE_USE_FOUNDRY: undefined,
  };
  if (kind === "bedrock")
    return { ...direct, CLAUDE_CODE_USE_BEDROCK: "1", ANTHROPIC_BEDROCK_BASE_URL: base };
  if (kind === "vertex")
    return { ...direct, CLAUDE_CODE_USE_VERTEX: "1", ANTHROPIC_VERTEX_BASE_URL: versionedBase };
  return { ...direct, ANTHROPIC_BASE_URL: base };
}

export function credentials(route: Route, theirs: Variables = {}): Variables {
  const headers = (extra = {}): Variables => ({
    ANTHROPIC_CUSTOM_HEADERS: headerList(
      { ...route.headers, ...extra },
      "\n",
      theirs.ANTHROPIC_CUSTOM_HEADERS,
    ),
  });
  if (route.ownLogin) {
    // A Trimtab key left there by `setup` would outrank the login.
    return {
      ...headers(),
      ...(theirs.ANTHROPIC_AUTH_TOKEN?.startsWith("tt_") && { ANTHROPIC_AUTH_TOKEN: undefined }),
    };
  }
  if (route.kind === "bedrock" || route.kind === "vertex") {
    return {
      ...headers({ "x-trimtab-key": route.key }),
      [`CLAUDE_CODE_SKIP_${route.kind.toUpperCase()}_AUTH`]: "1",
    };
  }
  return { ...headers(), ANTHROPIC_AUTH_TOKEN: route.key, ANTHROPIC_API_KEY: undefined };
}

/** A settings file cannot unset what the shell has set, but it can empty it. The user's own headers stay. */
function lasting({ ANTHROPIC_CUSTOM_HEADERS, ...variables }: Variables): Variables {
  const emptied = Object.entries(variables).map(([name, value]) => [name, value ?? ""]);
  return { ...Object.fromEntries(emptied), ANTHROPIC_CUSTOM_HEADERS };
}

export const claude: Recipe = {
  title: "Claude Code",
  providers: ["anthropic"],
  setup(routes) {
    const route = routes("anthropic");
    return [
      jsonSnippet("~/.claude/settings.json", {
        env: { ...lasting({ ...addressing(route), ...credentials(route) }), ...RESTORED },
      }),
    ];
  },

  managed(routes) {
    const route = routes("anthropic");

    const headers = { ...route.headers, ...(route.ownLogin && { "x-trimtab-key": THEIR_KEY }) };
    return [
      jsonSnippet(MANAGED_FILES, { env: { ...addressing(route), ...RESTORED } }),
      jsonSnippet("each person's ~/.claude/settings.json", {
        env: credentials({ ...route, key: THEIR_KEY, headers }),
      }),
    ];
  },
};

import { existsSync, lstatSync, readdirSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { writePrivateFile } from "../private-file.ts";
import { headerList, jsonSnippet, type Recipe, settingsIn, shellSnippet, type Variables } from "./recipe.ts";
import type { Route } from "./route.ts";

/** Under a Google login, Gemini CLI ignores the base URL and goes round the gateway without a word. */
const API_KEY_AUTH = { selectedType: "gemini-api-key" };

function variables(route: Route, existingHeaders?: string): Variables {
  const headers = headerList(route.headers, ",", existingHeaders);
  return {
    GOOGLE_GEMINI_BASE_URL: route.base,
    ...(headers && { GEMINI_CLI_CUSTOM_HEADERS: headers }),
    ...(!route.ownLogin && { GEMINI_API_KEY: route.key }),
  };
}

/**
 * Only a settings file can choose the kind of login. If the user's chooses another, the client gets a
 * second home: a changed copy of that file, and links to everything beside it.
 */
function homeWithApiKeyAuth(stateFolder: string): Variables {
  const theirs = join(process.env.GEMINI_CLI_HOME ?? homedir(), ".gemini");
  const settings = settingsIn(join(theirs, "settings.json")) ?? {};
  if (settings.security?.auth?.selectedType === API_KEY_AUTH.selectedType) return {};

  const home = join(stateFolder, "gemini");
  const ours = join(home, ".gemini");
  const security = { ...settings.security, auth: { ...settings.security?.auth, ...API_KEY_AUTH } };
  writePrivateFile(join(ours, "settings.json"), { ...settings, security });
  for (const name of existsSync(theirs) ? readdirSync(theirs) : []) {
    if (!lstatSync(join(ours, name), { throwIfNoEntry: false }))
      symlinkSync(join(theirs, name), join(ours, name));
  }
  return { GEMINI_CLI_HOME: home };
}

export const gemini: Recipe = {
  launch: ({ routes, stateFolder }) => ({
    env: {
      ...variables(routes("gemini"), process.env.GEMINI_CLI_CUSTOM_HEADERS),
      ...homeWithApiKeyAuth(stateFolder),
    },
  }),

  setup: (routes) => [
    jsonSnippet("~/.gemini/settings.json", { security: { auth: API_KEY_AUTH } }),
    shellSnippet(variables(routes("gemini"))),
  ],
};

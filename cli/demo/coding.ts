// Like most coding traffic, this is mainly source that the agent reads once and must see exactly.
import { type Action, type Move, type Scene, toolOf } from "./scene.ts";
import { Workspace } from "./workspace.ts";

const [OPTION, COMMAND, HELP, TYPES] = [
  "lib/option.js",
  "lib/command.js",
  "lib/help.js",
  "typings/index.d.ts",
];
const TEST_FILE = "tests/options.deprecated.test.js";

const TESTS = `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Command, Option } from '../index.js';

function warningsFor(args) {
  const written = [];
  const program = new Command()
    .configureOutput({ writeErr: (text) => written.push(text) })
    .addOption(new Option('--old <value>').deprecated('use --new'));
  program.parse(args, { from: 'user' });
  return written;
}

test('when deprecated option is not used then no warning', () => {
  assert.deepEqual(warningsFor([]), []);
});

test('when deprecated option is used twice then one warning', () => {
  assert.equal(warningsFor(['--old', 'a', '--old', 'b']).length, 1);
});
`;

const FAILURE = `✖ when deprecated option is used twice then one warning (3.1ms)
  AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:

  2 !== 1

      at TestContext.<anonymous> (${TEST_FILE}:19:10)
      at Test.run (node:internal/test_runner/test:1106:25)`;

const bash = (command: string, output: string, failed = false): Action => ({
  name: "Bash",
  input: { command },
  output,
  failed,
});
const doing = (...actions: Action[]): Move => ({ actions });

function testRun(files: Workspace, failure?: string): Action {
  const methods = [...files.text(COMMAND).matchAll(/^ {2}([a-z]\w+)\(.*\{$/gm)].map(([, name]) => name);
  const passes = methods.map(
    (name, at) => `✔ Command.${name}() (${(0.2 + ((at * 37) % 91) / 10).toFixed(1)}ms)`,
  );
  const totals = [
    `ℹ tests ${passes.length + 2}`,
    `ℹ pass ${passes.length + (failure ? 1 : 2)}`,
    `ℹ fail ${failure ? 1 : 0}`,
  ];
  return bash(
    "npm test",
    [...passes, ...(failure ? [failure] : []), ...totals].join("\n"),
    failure !== undefined,
  );
}

function addTheOption(files: Workspace): Scene["script"] {
  const handler = "const handleOptionValue = (val, invalidValueMessage, valueSource) => {";
  const warning = "this._outputConfiguration.writeErr(option.deprecationWarning());";
  return [
    "Add Option.deprecated(message). Using such an option should print one warning to stderr. Don't change any existing output.",
    {
      text: "I'll see how options are declared and parsed.",
      actions: [files.glob(), files.grep("hideHelp|\\.hidden")],
    },
    doing(files.read(OPTION)),
    doing(files.grep("writeErr|outputError")),
    doing(files.read(COMMAND, "  _registerOption(option) {", 220)),
    doing(files.read(COMMAND, "  parseOptions(", 260)),
    files.edit(OPTION, "this.hidden = false;", "this.hidden = false;\n    this.deprecation = undefined;"),
    files.edit(
      OPTION,
      "this.hidden = !!hide;",
      "this.hidden = !!hide;\n    return this;\n  }\n\n  deprecationWarning() {\n    return 'warning: ' + this.flags + ' is deprecated: ' + this.deprecation + '\\n';\n  }\n\n  deprecated(message) {\n    this.deprecation = message;",
    ),
    files.edit(COMMAND, handler, `${handler}\n      if (option.deprecation) ${warning}`),
    doing(files.write(TEST_FILE, TESTS)),
    doing(testRun(files, FAILURE)),
    {
      needs: "2 !== 1",
      text: "It warns on every use.",
      actions: [files.read(COMMAND, "  addOption(option) {", 90)],
    },
    doing(files.grep("getOptionValueSource")),
    files.edit(
      COMMAND,
      "if (option.deprecation)",
      "if (option.deprecation && this.getOptionValueSource(name) !== valueSource)",
    ),
    doing(testRun(files)),
    {
      needs: "fail 0",
      text: "Option.deprecated(message) now warns once, however often the option is given. All tests pass.",
    },
  ];
}

function showItInHelp(files: Workspace): Scene["script"] {
  const env = "if (option.envVar !== undefined) {";
  const declaration = "hideHelp(hide?: boolean): this;";
  return [
    "Good. Show it in the help as well, and update the typings.",
    doing(files.read(HELP)),
    files.edit(HELP, env, `if (option.deprecation) extraInfo.push('deprecated');\n    ${env}`),
    doing(files.read(TYPES, "export class Option", 150)),
    files.edit(
      TYPES,
      declaration,
      `${declaration}\n\n  /**\n   * Warn when the option is used.\n   */\n  deprecated(message: string): this;`,
    ),
    doing(bash("npx tsc -p tsconfig.ts.json && npx eslint lib", "(no output)"), testRun(files)),
    { text: "The help marks the option as deprecated, and the typings declare the method." },
  ];
}

function askAboutIt(files: Workspace): Scene["script"] {
  return [
    "What happens when the value comes from the environment? And would this work for arguments?",
    doing(files.grep("optionEnv|_parseOptionsEnv")),
    doing(files.read(COMMAND, "  _parseOptionsEnv() {", 110)),
    doing(files.read("lib/argument.js"), files.read(COMMAND, "  _processArguments() {", 90)),
    {
      needs: "optionEnv:",
      text: "A value from the environment goes through the same handler, so it warns too. Arguments have no such handler, and would need a check in _processArguments.",
    },
    "Leave arguments. Check option.js once more and commit.",
    doing(files.read(OPTION, "hideHelp(", 50)),
    doing(
      bash(
        "git add -A && git commit -m 'Add Option.deprecated()'",
        "[main 5be41c7] Add Option.deprecated()\n 5 files changed, 39 insertions(+)",
      ),
    ),
    { text: "Committed as 5be41c7." },
  ];
}

export function coding(): Scene {
  const files = new Workspace([
    "Readme.md",
    "index.js",
    OPTION,
    COMMAND,
    HELP,
    "lib/argument.js",
    "lib/error.js",
    TYPES,
  ]);
  return {
    name: "coding agent",
    client: {
      protocol: "anthropic",
      // Real agents carry a long fixed prompt, which no gateway can shorten. Without one, every share would look better.
      system: `You are a coding agent. This is the project's manual.\n\n${files.text("Readme.md")}`,
      tools: [
        toolOf("Bash", "Runs a shell command.", "command"),
        toolOf("Edit", "Replaces an exact string in a file.", "file_path", "old_string", "new_string"),
        toolOf("Glob", "Lists files by pattern.", "pattern"),
        toolOf("Grep", "Searches files with a regular expression.", "pattern"),
        toolOf("Read", "Reads a file, with line numbers.", "file_path", "offset", "limit"),
        toolOf("Write", "Creates a file.", "file_path", "content"),
      ],
    },
    script: [...addTheOption(files), ...showItInHelp(files), ...askAboutIt(files)],
  };
}

/** The start of the same work, by a person who goes for coffee before their second message. */
export function coffeeBreak(): Scene {
  const { client, script } = coding();
  const [, second = 0, third] = script.flatMap((move, index) => (typeof move === "string" ? index : []));
  return { name: "coffee break", client, script: script.slice(0, third).toSpliced(second, 0, 14) };
}

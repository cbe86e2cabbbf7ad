import { expect, test } from "vitest";
import { compress, isProtected } from "../../src/compress/index.ts";
import { read, shell, times } from "./conversation.ts";

const covers = (pattern, call) => isProtected(call, { tools: [], paths: [pattern] });

test.each([
  "cd audit && cat a.log",
  "cd audit; tail -n 900 a.log",
  "(cd ./audit/ && cat a.log) | sort",
  "cd /srv/app\ncd audit\ncat a.log",
  "pushd audit >/dev/null && cat a.log",
  "cd -P -- 'audit' && cat a.log",
  "cd src && cat ../audit/a.log",
  "cat audit/./old/../a.log",
  'cat "audit"/a.log',
  "cat {audit,build}/a.log",
  "git -C audit show HEAD:./a.log",
  "git show HEAD:audit/a.log",
  "env --chdir=audit cat a.log",
  "docker exec app sh -c 'cd audit && cat a.log'",
  "Set-Location audit; Get-Content .\\a.log",
  `cat > notes.txt <<EOF\n${"word\n".repeat(9000)}EOF\ncat audit/a.log`,
])("a protected file is recognised in command %#", (command) => {
  for (const pattern of ["audit/**", "audit/*.log", "audit/a.log"])
    expect(covers(pattern, shell(command)), pattern).toBe(true);
});

test.each([
  ["audit/**", shell("grep -r refund audit")],
  ["audit/**", { name: "Grep", input: { pattern: "refund", path: "/srv/audit" } }],
  ["*.sql", { name: "Grep", input: { pattern: "DROP", glob: "*.sql" } }],
  ["audit/*.log", { name: "run_shell_command", input: { command: "cat a.log", dir_path: "audit" } }],
  ["audit/**", { name: "read_files", input: { requests: [{ path: "audit/a.log" }] } }],
  ["tax returns/*.csv", shell('cd "tax returns" && cat a.csv')],
  ["tax returns/*.csv", shell("cat tax\\ returns/a.csv")],
])("%s covers %j", (pattern, call) => {
  expect(covers(pattern, call)).toBe(true);
});

test.each([
  "cd build && cat a.log",
  "cd auditor && cat a.log",
  "cat preaudit/a.log",
  "cd audit && cat a.txt",
])("audit/*.log does not cover %s", (command) => {
  expect(covers("audit/*.log", shell(command))).toBe(false);
});

test.each([
  "*.sql,audit/**",
  "*.sql, audit/**",
  "'*.sql,audit/**'",
  "*.sql; audit/",
  "{*.sql,audit/*.{log,txt}}",
])("the entry %s holds both of its patterns, and no other", (entry) => {
  const covered = ["db/a.sql", "audit/a.log", "src/a.log"].map((path) => covers(entry, read(path)));
  expect(covered).toEqual([true, true, false]);
});

test("an entry of several tools protects each of them", () => {
  expect(isProtected(shell("ls"), { tools: ["Read, Bash"], paths: [] })).toBe(true);
});

test("braces without end are matched widely instead of being expanded", () => {
  expect(covers("{a,b}".repeat(40), read("ab".repeat(20)))).toBe(true);
});

test("a log that is read from inside a protected folder arrives whole", () => {
  const log = times(200, (i) => `09:00:00 INFO sent message ${i}`).join("\n");
  const protect = { tools: [], paths: ["*.sql,audit/**"] };
  const viewIn = (folder) =>
    compress(log, { level: "balanced", protect, call: shell(`cd ${folder} && cat a.log`) });
  expect(viewIn("audit")).toBeUndefined();
  expect(viewIn("build")?.loss).toBe("recoverable");
});

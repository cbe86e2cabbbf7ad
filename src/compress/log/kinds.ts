/** What one line of a log is, as far as its wording tells. */

/** Patterns see only this much of a line, which bounds their cost. */
export const MAX_JUDGED_CHARS = 1000;

function anyOf(patterns: RegExp[], flags = ""): RegExp {
  return new RegExp(patterns.map((pattern) => pattern.source).join("|"), flags);
}

export const TIME =
  /(?:(?:\d{4}[-/]\d\d[-/]\d\d[T ]|[A-Z][a-z]{2} [ \d]\d |\d\d[-/.]\d\d[-/.]\d{2,4},? )?\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z| ?[+-]\d\d:?\d\d)?)/;
/** What a runner puts before every line: its number, a CI job and step, a container's name, a task's tag, the time. */
const PREFIX = new RegExp(
  `^( {0,8}\\d{1,7}[→\\t])?(?:[^\\t]{1,80}\\t[^\\t]{1,80}\\t(?=\\d{4}-)|[\\w.-]{1,40}[-_]\\d+ +\\| |\\[[a-z][\\w:/.-]{0,60}\\] )?(?:(\\[?${TIME.source}\\]?) ?)?`,
);

/** A line's origin (job, container or task), its time, and the message that follows them. */
export function partsOf(line: string): { origin: string; isTimed: boolean; message: string } {
  const [prefix = "", number = "", time] = PREFIX.exec(line) ?? [];
  const origin = prefix.slice(number.length, time ? prefix.lastIndexOf(time) : undefined);
  return { origin, isTimed: time !== undefined, message: line.slice(prefix.length) };
}

export const SEVERE = anyOf(
  [
    /(?:error|exception|warning)s?\b|\b(?:err|warn|wrn|fail|fatal|panic|crit|severe|emerg|alert|abort|assert|crash)/,
    /\b(?:denied|refused|reject|unauthori[sz]ed|forbidden|invalid|illegal|unexpected|unable|cannot|can't|could not)/,
    /\b(?:not found|no such|missing|undefined ref|time[d ]*out|killed|oom|segfault|segmentation|deadlock|corrupt|deprecat)/,
    /^[EWF]\d{4} |"level": ?[456]0\b|[✗✘✕✖❌⚠]/,
    /错误|錯誤|失败|失敗|异常|警告|エラー|오류|실패|ошибк|сбой|fehler|erreur|échec|fallo|falha/,
  ],
  "i",
);

export function isSevere(message: string): boolean {
  return SEVERE.test(message);
}

/** Lines that differ only in what passed or was built. The kinds are counted apart, so a skip is never a pass. */
const ROUTINE = Object.entries({
  passed:
    /^\s*(?:ok\s+\S+\s+(?:\(cached\)|\d[\d.]*s)|ok \d+ (?!.*# )|--- PASS: |PASS(?:ED)?:? +\S|test \S+ \.\.\. ok$|[✓✔√] .*\d ?m?s\)?$)|^\s+[✓✔√] |^\S+::.* PASSED\b|\) \.\.\. ok$/,
  dots: /^\S+\.py \.+ +\[ *\d+%\]$/,
  started: /^\s*(?:=== (?:RUN|PAUSE|CONT|NAME)|# Subtest:) /,
  untested: /^\?\s+\S+\s+\[no test files\]$/,
  step: /^\s*\[ *\d+(?:\/\d+|%)\] (?:Building|Compiling|Linking|Generating|Built target|Automatic|CC|CXX)\b/,
  compiled: /^\s*(?:Compiling|Checking|Fresh|Downloaded|Downloading) \S+ v\d/,
  fetched:
    /^\s*(?:Collecting \S|Downloading \S+ \(\d|Using cached |Requirement already satisfied: |go: downloading |(?:\[INFO\] )?Download(?:ing|ed) from |(?:Get|Hit):\d+ |(?:Unpacking|Setting up) \S+ \(|Preparing to unpack |Selecting previously )/,
});

export function routineKindOf(message: string): string | undefined {
  const kind = ROUTINE.find(([, pattern]) => pattern.test(message))?.[0];
  // A test's name may well speak of errors. A download or a build step that does has gone wrong.
  return kind === "passed" || kind === "started" || (kind && !isSevere(message)) ? kind : undefined;
}

/** A line that names a failing test. */
export const FAILED_TEST =
  /^\s*(?:--- FAIL: |FAIL(?:ED)?\b|ERROR:? +\S+(?:::| \()|not ok \d|[●✗✘✕✖×] |\d+\) \S|\[ +FAILED +\]|Failed \S+ \[)|\bFAILED\b|<<< (?:FAILURE|ERROR)| \.\.\. (?:FAIL|ERROR)$|^\S+::\S+ ERROR\b/;

/** A test's own message, whose values are its point. */
export const COMPARISON =
  /_test\.\w+:\d|\bexpected\b.{0,200}\b(?:got|but|actual)\b|\bgot\b.{0,200}\bwant|AssertionError/i;

/** The start of an expected and an actual value, or of their diff, as unknown runners print them unindented. */
export const COMPARED = /^(?:[-+]{1,3} )?(?:[Ee]xpected|[Aa]ctual|[Rr]eceived|Wanted|Got)(?::|$)/;

/** Reports that are not indented under their first line, each with the line that comes after its last. */
export const SECTIONS: [start: RegExp, after: RegExp][] = [
  [/^_{3,} \S.* _{3,}$/, /^(?:_{3,} [^_]|={3,})/],
  [/^---- \S+ std(?:out|err) ----$/, /^(?:---- |failures:|test result:)/],
  [/^(?:FAIL|ERROR): \S+ \(/, /^(?:={10,}|Ran \d+ test)/],
  [/^\s*FAIL +\S+ > /, /^\s*(?:FAIL |⎯{3,})/],
  [/^goroutine \d+ \[/, /^$/],
  [/^WARNING: DATA RACE/, /^={10,}/],
];

export const ANY_SECTION = anyOf(SECTIONS.map(([start]) => start));

export const TRACEBACK = /^\s*Traceback \(most recent call last\)/;
/** Lines that belong to the one before although they are not indented. */
export const CONTINUATION = /^(?:Caused by|\d+ +\||\.\.\. \d+ more|E {2}|help: )/;
const FRAME = /^\s+(?:at \S|File ".*", line \d)/;

export const TOTAL =
  /\b\d[\d,]* (?:tests?|passed|passing|failed|failing|skipped|errors?|warnings?|problems?|examples?|bytes)\b|\b(?:Tests run|Tests|Test Suites|test result):|^\W*total\b|\bBUILD [A-Z]/i;

const DIAGNOSTIC =
  /^\s*((?:[A-Za-z]:)?[^\s:()]+\.\w{1,10})(?:\((\d+(?:,\d+)?)\)|:(\d+(?::\d+)?))(?::| -) ((?:fatal )?(?:error|warning|note)\b.*|[A-Z]{1,4}\d{2,5}\b.*|.*\([a-z][\w-]+\)$)/;

/** rustc and its imitators name the place on the next line. */
const ARROWED = /^((?:error|warning|[A-Z]{1,4}\d{2,5})\b.*)\n *--> ([^\s:]+):(\d+(?::\d+)?)$/m;

export interface Diagnostic {
  file: string;
  place: string;
  finding: string;
  /** The length of the text that states these three. What follows is the finding's snippet or notes. */
  length: number;
}

/** The compiler's or linter's finding that a message starts with, apart from where it was found. */
export function diagnosticOf(message: string): Diagnostic | undefined {
  const start = message.slice(0, MAX_JUDGED_CHARS);
  const [whole = "", file, bracketed, place, finding] = DIAGNOSTIC.exec(start.split("\n", 1)[0] ?? "") ?? [];
  if (file && finding) return { file, place: bracketed ?? place ?? "", finding, length: whole.length };
  const arrowed = ARROWED.exec(start);
  if (arrowed?.index !== 0) return undefined;
  const [{ length }, wording = "", path = "", at = ""] = arrowed;
  return { file: path, place: at, finding: wording, length };
}

/** A level, a numbered message such as `ORA-00942`, or the stamp of a web server or a kernel. */
const LEVEL =
  /^.{0,60}?\b(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL)\b|^\W{0,3}(?:[A-Z]+-){1,2}\d{4,5}: |\blevel"?[=:]|^[IEWF]\d{4} \d\d:|^npm (?:ERR|WARN|warn|error|http)|\[\d\d\/\w{3}\/\d{4}:|^\[ *\d+\.\d{6}\]/;

/** Whether a line is of a kind that only logs, test runs and builds print. */
export function isMarked(line: string): boolean {
  if (LEVEL.test(line)) return true;
  const { message } = partsOf(line);
  if (FRAME.test(message) || /^\s*(?:--- FAIL: |FAILED |\w+_test\.go:\d+: |--> \S+:\d|\| +\^)/.test(message))
    return true;
  return routineKindOf(message) !== undefined || diagnosticOf(message) !== undefined;
}

/** A line that compares values. What is indented under it is one of them. */
export function isAssertion(message: string): boolean {
  return /\b(?:expect|assert|want|got\b|actual|received|should|diff\b)/i.test(message);
}

/** A line that may be a failure's message or trace: a problem, a frame, or a line of a test file or of a diff. */
export function isEvidence(message: string): boolean {
  return isSevere(message) || FRAME.test(message) || /^\s*(?:[>E] |\S*(?:test|spec)\S*:\d)/i.test(message);
}

/** A line that reads as a program's own logging: a sentence, or anything with a time in it. */
export function isChatter(message: string): boolean {
  return /^\s*(?:(?:✓|\[\w+\]) )?[A-Z][a-z]+ \S+ \S/.test(message) || TIME.test(message);
}

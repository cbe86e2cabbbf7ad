const TROUBLE =
  /err(?:or|no)|\berr\b|fail|fatal|exception|panic|crash|denied|refused|reject|forbidden|unauthori[sz]ed|time[d ]*out|warn|critical|severe|abort|invalid|unhealthy|unavailable|degraded|not.?(?:found|ready)|back-?off|killed|evicted|fehl|erreur|échec|ошибк|错误|失败|异常|エラー|失敗|오류|실패/i;
const TROUBLE_FIELD =
  /(?:^|[._\s])(?:err(?:ors?)?|exceptions?|fail(?:ed|ures?)|exit_?(?:code|status))(?:$|[._\s])/i;
const SUCCESS_FIELD = /(?:^|[._\s])(?:ok|success(?:ful)?|passed|healthy|ready)$/i;
const STATUS_FIELD = /(?:status|code)$/i;
const NOTHING = /^(?:0|0\.0+|false|no|null|none|nil|-|\[\]|\{\}|)$/i;

/** A test for the values of a field that report an error or a warning. */
export function troubleIn(field: string): (value: string) => boolean {
  const words = field.replace(/([a-z])([A-Z])/g, "$1_$2");
  if (TROUBLE_FIELD.test(words)) return (value) => !NOTHING.test(value);
  if (SUCCESS_FIELD.test(words)) return (value) => /^(?:false|no|0)$/i.test(value) || TROUBLE.test(value);
  if (STATUS_FIELD.test(words)) return (value) => /^[45]\d\d$/.test(value) || TROUBLE.test(value);
  return (value) => TROUBLE.test(value);
}

export function formatDollars(usd: number): string {
  return `$${usd >= 1 || usd === 0 ? usd.toFixed(2) : Number(usd.toPrecision(3)).toLocaleString("en", { maximumFractionDigits: 12, minimumFractionDigits: 2 })}`;
}

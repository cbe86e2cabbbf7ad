export function count(value: number): string {
  return value.toLocaleString("en-US");
}

export function money(usd: number | null): string {
  if (usd === null) return "unknown";
  const maximumFractionDigits = Math.abs(usd) < 1 ? 4 : 2;
  return usd.toLocaleString("en-US", {
    style: "currency",
    currency: "USD",
    maximumFractionDigits,
    signDisplay: "negative",
  });
}

export function percent(share: number | null): string {
  return share === null ? "-" : `${(share * 100).toFixed(1)}%`;
}

/** To the cent, for sums that are read beside one another. */
export function dollars(usd: number): string {
  return usd.toLocaleString("en-US", { style: "currency", currency: "USD", signDisplay: "negative" });
}

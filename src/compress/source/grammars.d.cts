import type { Parser } from "@lezer/common" with { "resolution-mode": "import" };

export function javascript(): Parser;
export function typescript(): Parser;
export function tsx(): Parser;
export function python(): Parser;
export function go(): Parser;
export function rust(): Parser;
export function java(): Parser;
export function cpp(): Parser;

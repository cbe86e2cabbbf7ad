/** The page is forwarded and printed, so it has one light theme and no font of its own. */
export const STYLE = `
:root { --text: #14212a; --muted: #586974; --line: #e0e6e9; --accent: #0b7365; --spend: #5b7486; --waste: #c2690a; --loss: #b92c2c; }
* { box-sizing: border-box; print-color-adjust: exact; }
body { margin: 0; background: #f5f7f8; color: var(--text); font: 15px/1.5 system-ui, sans-serif; }
main { max-width: 1000px; margin: 0 auto; padding: 40px 20px; }
h1 { margin: 0; font-size: 28px; line-height: 1.2; }
h2 { margin: 0; font-size: 18px; }
p { margin: 4px 0 16px; color: var(--muted); }
section, .tile { padding: 20px 24px; border: 1px solid var(--line); border-radius: 10px; background: #fff; }
section { margin-top: 16px; break-inside: avoid; }
section > :last-child { margin-bottom: 0; }
.summary { margin: 20px 0; color: var(--text); font-size: 17px; }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(165px, 1fr)); gap: 16px; }
.tile { padding: 16px 20px; }
.tile strong { display: block; font-size: 28px; line-height: 1.3; }
small { display: block; color: var(--muted); font-size: 13px; font-weight: 400; }
.badge { margin-left: 6px; padding: 1px 8px; border-radius: 9px; background: #fdf1dc; color: #7a4e00; font-size: 12px; font-weight: 500; vertical-align: middle; white-space: nowrap; }
.badge.measured { background: #e0f3ee; color: var(--accent); }
.tile .badge { display: inline-block; margin: 8px 0 0; }
.scroll { overflow-x: auto; }
.scroll + .scroll, .scroll + p { margin-top: 20px; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 8px 0 8px 16px; border-top: 1px solid var(--line); text-align: right; white-space: nowrap; }
thead th { border: 0; color: var(--muted); font-size: 13px; font-weight: 500; vertical-align: bottom; white-space: normal; }
tr > :first-child { width: 40%; min-width: 150px; padding-left: 0; text-align: left; white-space: normal; overflow-wrap: anywhere; }
tbody th { font-weight: 500; }
tfoot th, tfoot td, .total th, .total td { font-weight: 600; }
td { width: 10%; }
.plot { width: 20%; }
.bar { display: flex; height: 14px; min-width: 60px; }
.bar span { flex: none; border-radius: 2px; }
.spend { background: var(--spend); fill: var(--spend); }
.waste { background: var(--waste); }
.saving { background: var(--accent); }
.loss { background: var(--loss); }
svg { display: block; width: 100%; min-width: 600px; }
svg text { fill: var(--muted); font-size: 12px; }
svg line { stroke: var(--line); }
ul { margin: 8px 0 0; padding-left: 20px; }
li { margin-top: 6px; }
footer p { margin: 16px 0 0; font-size: 13px; }
@media (max-width: 640px) { section { padding: 16px; } .plot { display: none; } }
@media print { body { background: none; font-size: 12px; } main { padding: 0; } .scroll { overflow: visible; } }
`;

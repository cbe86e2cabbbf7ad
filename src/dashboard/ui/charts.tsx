import { scaleLinear } from "d3-scale";
import type { FC } from "hono/jsx";
import { axisDollars, axisPercent, compact, count, dollars, percent } from "../format.ts";
import { Card } from "./basics.tsx";

// Charts are drawn in percentages, so they fit any width without scaling their text or running a script.

export interface Series {
  name: string;
  /** A colour, as named in charts.css. */
  paint: "spend" | "saved" | "loss" | "cache" | "retrieval";
  /** One for each slot. Null is a gap. */
  values: (number | null)[];
}

export interface Slot {
  label: string;
  href?: string;
  /** Events, drawn as their initials above the slot. */
  marks?: string[];
}

/** Amounts are stacked bars, with losses below the axis. Shares do not add up, so they are lines. */
const UNITS = {
  dollars: { kind: "bars", format: dollars, formatAxis: axisDollars },
  tokens: { kind: "bars", format: count, formatAxis: compact },
  share: { kind: "lines", format: percent, formatAxis: axisPercent },
};

interface ChartProps {
  title: string;
  note: string;
  unit: keyof typeof UNITS;
  slots: Slot[];
  series: Series[];
}

type Scale = (value: number) => number;

const MOST_LABELS = 5;
/** So that two days of data do not become two slabs. */
const WIDEST_BAR = 6;
const share = (value: number): string => `${Number(value.toFixed(2))}%`;

export const Chart: FC<ChartProps> = (props) => (
  <Card title={props.title} note={props.note}>
    <Plot {...props} />
  </Card>
);

const Plot: FC<ChartProps> = (props) => {
  const { title, unit, slots, series } = props;
  const { kind, formatAxis } = UNITS[unit];
  const columns = slots.map((_, index) => series.map(({ values }) => values[index] ?? 0));
  const reaches = kind === "bars" ? columns.flatMap((column) => stack(column).flat()) : columns.flat();
  const lowest = reaches.reduce((a, b) => Math.min(a, b), 0);
  const highest = reaches.reduce((a, b) => Math.max(a, b), 0) || (lowest < 0 ? 0 : 1);
  // Only the top is rounded, or a loss of a cent would open a whole empty band below the axis.
  const [, top = highest] = scaleLinear([lowest, highest], []).nice(4).domain();
  const y = scaleLinear([lowest, top], [100, 0]);
  const step = 100 / slots.length;
  const x: Scale = (index) => (index + 0.5) * step;
  const labelEvery = Math.ceil(slots.length / MOST_LABELS);

  return (
    <figure
      class={`chart ${kind}`}
      tabindex={0}
      aria-label={`${title}. Use the arrow keys to read its values.`}
    >
      <svg aria-hidden="true">
        {y.ticks(4).map((tick) => (
          <>
            <line class={tick === 0 ? "axis" : "grid"} x2="100%" y1={share(y(tick))} y2={share(y(tick))} />
            <text class="y" x="-8" y={share(y(tick))}>
              {formatAxis(tick)}
            </text>
          </>
        ))}
        {slots.map(({ label }, index) =>
          (slots.length - 1 - index) % labelEvery === 0 ? (
            <text x={share(x(index))} y="100%" dy="18">
              {label}
            </text>
          ) : null,
        )}
        {kind === "lines"
          ? series.map((one) => <Line series={one} x={x} y={y} />)
          : columns.map((column, index) => (
              <Bars
                series={series}
                column={column}
                centre={x(index)}
                width={Math.min(step * 0.7, WIDEST_BAR)}
                y={y}
              />
            ))}
        {slots.map((_, index) => (
          <Target {...props} index={index} step={step} />
        ))}
      </svg>
      <output class="readout" />
      {series.length > 1 && (
        <figcaption>
          {series.map(({ name, paint }) => (
            <span class={paint}>{name}</span>
          ))}
        </figcaption>
      )}
    </figure>
  );
};

/** Where each value starts and ends, with gains piled upwards and losses downwards. */
function stack(column: number[]): [number, number][] {
  const piles = { up: 0, down: 0 };
  return column.map((value) => {
    const side = value < 0 ? "down" : "up";
    piles[side] += value;
    return [piles[side] - value, piles[side]];
  });
}

const Bars: FC<{ series: Series[]; column: number[]; centre: number; width: number; y: Scale }> = (props) => (
  <>
    {stack(props.column).map(([start, end], index) =>
      start === end ? null : (
        <rect
          class={end < start ? "loss" : props.series[index]?.paint}
          x={share(props.centre - props.width / 2)}
          width={share(props.width)}
          y={share(props.y(Math.max(start, end)))}
          height={share(Math.abs(props.y(start) - props.y(end)))}
          rx="1.5"
        />
      ),
    )}
  </>
);

const Line: FC<{ series: Series; x: Scale; y: Scale }> = ({ series: { paint, values }, x, y }) => (
  <g class={paint}>
    {values.map((value, index) => {
      if (value === null) return null;
      const next = values[index + 1] ?? null;
      const [left, top] = [share(x(index)), share(y(value))];
      return (
        <>
          {next !== null && <line x1={left} y1={top} x2={share(x(index + 1))} y2={share(y(next))} />}
          <circle cx={left} cy={top} r={values.length > 45 ? 1.5 : 2.5} />
        </>
      );
    })}
  </g>
);

/** The invisible column that is pointed at, with its marks and the text of its read-out. */
const Target: FC<ChartProps & { index: number; step: number }> = ({ slots, series, unit, index, step }) => {
  const { label, href, marks = [] } = slots[index] as Slot;
  const readings = series.map(({ name, values }) => {
    const value = values[index] ?? null;
    return `${name}: ${value === null ? "no data" : UNITS[unit].format(value)}`;
  });
  return (
    <a class="slot" href={href} tabindex={-1} data-readout={[label, ...readings, ...marks].join("\n")}>
      <rect x={share(index * step)} width={share(step)} height="100%" />
      {marks.map((mark, place) => (
        <text
          class={`mark ${mark.charAt(0)}`}
          x={share((index + 0.5) * step)}
          dx={(place - (marks.length - 1) / 2) * 11}
          y="-4"
        >
          {mark.charAt(0)}
        </text>
      ))}
    </a>
  );
};

/** A bar in a table cell, as a share of the largest value. */
export const Meter: FC<{ value: number; of: number; paint: Series["paint"] }> = ({ value, of, paint }) => (
  <svg class="meter" aria-hidden="true">
    <rect class="track" width="100%" height="100%" rx="3" />
    <rect
      class={value < 0 ? "loss" : paint}
      width={share(of > 0 ? Math.min(100, (100 * Math.abs(value)) / of) : 0)}
      height="100%"
      rx="3"
    />
  </svg>
);

/** A confidence interval around its estimate, against a line at no change. */
export const Whisker: FC<{ low: number; estimate: number; high: number; paint: Series["paint"] }> = (
  props,
) => {
  const reach = Math.max(Math.abs(props.low), Math.abs(props.high)) || 1;
  const x = scaleLinear([-reach, reach], [4, 96]);
  return (
    <svg class="whisker" aria-hidden="true">
      <line class="axis" x1="50%" x2="50%" y2="100%" />
      <g class={props.paint}>
        <line x1={share(x(props.low))} x2={share(x(props.high))} y1="50%" y2="50%" />
        <circle cx={share(x(props.estimate))} cy="50%" r="4" />
      </g>
    </svg>
  );
};

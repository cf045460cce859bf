import { ticks } from "d3-array";
import type { ReactNode } from "react";
import { type ColourScale, gradient } from "../../logic/colour";
import { figure } from "../../logic/format";
import { type Point, shareOf } from "../../logic/scale";

export interface Key {
  label: string;
  colour: string;
  mark?: "line" | "square" | "ring" | "dot";
  dash?: number[];
}

export const Swatch = ({ colour, mark = "line", dash }: Omit<Key, "label">) => (
  <svg className="swatch" width={mark === "line" ? 16 : 10} height={10} aria-hidden>
    {mark === "line" && (
      <path d="M0 5H16" stroke={colour} strokeWidth={2} strokeDasharray={dash?.join(" ")} />
    )}
    {mark === "square" && <rect width={10} height={10} rx={2} fill={colour} />}
    {mark === "ring" && <circle cx={5} cy={5} r={4} fill="none" stroke={colour} strokeWidth={2} />}
    {mark === "dot" && <circle cx={5} cy={5} r={4} fill={colour} />}
  </svg>
);

export const Legend = ({ keys }: { keys: (Key | false | undefined)[] }) => (
  <ul className="legend">
    {keys.map(
      (key, at) =>
        key && (
          <li key={at}>
            <Swatch {...key} />
            <span className="clipped">{key.label}</span>
          </li>
        ),
    )}
  </ul>
);

export function ColourBar({ label, scale: { ramp, range } }: { label: string; scale: ColourScale }) {
  return (
    <div
      className="colour-bar"
      role="img"
      aria-label={`Colour scale: ${label}, from ${figure(range[0])} to ${figure(range[1])}`}
    >
      {label}
      <div style={{ background: gradient(ramp) }}>
        {ticks(...range, 4).map((tick) => (
          <span key={tick} style={{ left: `${100 * shareOf(tick, range)}%` }}>
            {figure(tick)}
          </span>
        ))}
      </div>
    </div>
  );
}

/** Stands on the side of the pointer that has more room. */
export const Tip = ({ at, width, children }: { at: Point; width: number; children: ReactNode }) => (
  <div
    className="tip"
    style={at.x > width / 2 ? { top: at.y, right: width - at.x + 14 } : { top: at.y, left: at.x + 14 }}
  >
    {children}
  </div>
);

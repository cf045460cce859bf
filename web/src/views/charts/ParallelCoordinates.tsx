import type { Axis } from "../../logic/parallel";
import type { Key } from "./Legend";
import { useWidth } from "./useWidth";

interface Props {
  axes: (Axis & { title: string })[];
  /** One for each place of every axis. */
  lines: Key[];
  highlighted: number | undefined;
  onHighlight: (line: number | undefined) => void;
}

const [HEIGHT, TOP, BOTTOM, SIDE, LEAST_APART] = [300, 40, 14, 76, 132];

const clipped = (text: string, most: number) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

export function ParallelCoordinates({ axes, lines, highlighted, onHighlight }: Props) {
  const [host, room] = useWidth();
  const width = Math.max(room, 2 * SIDE + LEAST_APART * (axes.length - 1));
  const x = (axis: number) => SIDE + (axes.length > 1 ? axis / (axes.length - 1) : 0.5) * (width - 2 * SIDE);
  const y = (place: number) => HEIGHT - BOTTOM - place * (HEIGHT - TOP - BOTTOM);
  /** A line breaks at an axis on which it has no value. */
  const pathOf = (line: number) =>
    axes
      .map(({ places }, at) => {
        const place = places[line];
        const isJoined = axes[at - 1]?.places[line] !== undefined;
        return place === undefined ? "" : `${isJoined ? "L" : "M"}${x(at)} ${y(place)}`;
      })
      .join("");
  return (
    <div ref={host} className="scroll" tabIndex={0} role="group" aria-label="Parallel coordinates">
      <svg
        className="parallel"
        width={width}
        height={HEIGHT}
        role="img"
        aria-label={`One line for each run, across ${axes.map(({ title }) => title).join(", ")}`}
      >
        {axes.map((_, at) => (
          <line key={at} x1={x(at)} x2={x(at)} y1={y(0)} y2={y(1)} />
        ))}
        {lines.map(({ label, colour, dash }, line) => (
          <g
            key={line}
            opacity={(highlighted ?? line) === line ? 1 : 0.15}
            onMouseEnter={() => onHighlight(line)}
            onMouseLeave={() => onHighlight(undefined)}
          >
            <title>{label}</title>
            <path d={pathOf(line)} fill="none" stroke="transparent" strokeWidth={10} />
            <path
              d={pathOf(line)}
              fill="none"
              stroke={colour}
              strokeWidth={1.75}
              strokeDasharray={dash?.join(" ")}
            />
            {axes.map(
              ({ places }, at) =>
                places[line] !== undefined && (
                  <circle key={at} cx={x(at)} cy={y(places[line])} r={3} fill={colour} />
                ),
            )}
          </g>
        ))}
        {axes.map(({ title, ticks }, at) => (
          <g key={at} transform={`translate(${x(at)})`}>
            <text className="axis-title" y={18} textAnchor="middle">
              <title>{title}</title>
              {clipped(title, 21)}
            </text>
            {ticks.map(({ place, label }) => (
              <text key={place} x={-6} y={y(place) - 4} textAnchor="end" pointerEvents="none">
                {clipped(label, 11)}
              </text>
            ))}
          </g>
        ))}
      </svg>
    </div>
  );
}

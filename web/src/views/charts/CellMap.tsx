import type { ReactNode } from "react";
import { nearest, neighbour, type Point, rangeOf, widened } from "../../logic/scale";
import type { Area, Axes } from "./axes";
import { CanvasPlot, type Draw } from "./CanvasPlot";

interface Props<C extends Point> {
  label: string;
  xLabel: string;
  yLabel: string;
  cells: readonly C[];
  /** A cell's size, in the data's units. */
  cell: Point;
  /** `tiles` are a wall's, with joints and whole layers. The others are a plan view, to scale. */
  shape: "tiles" | "squares" | "dots";
  height: number;
  colour: (cell: C) => string;
  /** Places to ring, by default in the colour of faults. */
  rings?: readonly (Point & { colour?: string })[];
  tip?: (cell: C) => ReactNode;
  selected?: C;
  onSelect?: (cell: C) => void;
}

/** Coloured cells at their places. */
export function CellMap<C extends Point>({
  xLabel,
  yLabel,
  cells,
  cell,
  shape,
  colour,
  rings,
  tip,
  selected,
  onSelect,
  ...plot
}: Props<C>) {
  const margin = shape === "squares" ? 0.5 : 0.9;
  const axes: Axes = {
    x: { label: xLabel, range: widened(rangeOf(cells.map(({ x }) => x)), cell.x * margin) },
    y: {
      label: yLabel,
      range: widened(rangeOf(cells.map(({ y }) => y)), cell.y * margin),
      whole: shape === "tiles",
    },
    equal: shape !== "tiles",
  };

  const draw: Draw = (pen, area, palette) => {
    const [across, down] = [area.x(cell.x) - area.x(0), area.y(0) - area.y(cell.y)];
    // Without a joint, cells overlap a little, or the ground would shine through between them.
    const joint = shape === "tiles" && Math.min(across, down) > 5 ? 1 : -0.4;
    const boxOf = ({ x, y }: Point) =>
      [
        area.x(x) - (across - joint) / 2,
        area.y(y) - (down - joint) / 2,
        across - joint,
        down - joint,
      ] as const;
    const circle = ({ x, y }: Point, radius: number) => {
      pen.beginPath();
      pen.arc(area.x(x), area.y(y), radius, 0, 2 * Math.PI);
    };
    const withHalo = (ink: string, stroke: () => void) => {
      for (const [style, width] of [
        [palette.ground, 4],
        [ink, 2],
      ] as const) {
        pen.strokeStyle = style;
        pen.lineWidth = width;
        stroke();
      }
    };
    for (const one of cells) {
      pen.fillStyle = colour(one);
      if (shape === "dots") {
        circle(one, across / 2);
        pen.fill();
      } else pen.fillRect(...boxOf(one));
    }
    for (const ring of rings ?? []) {
      circle(ring, 9);
      withHalo(ring.colour ?? palette.bad, () => pen.stroke());
    }
    if (selected) {
      const [left, top, width, height] = boxOf(selected);
      withHalo(palette.text, () => pen.strokeRect(left - 2, top - 2, width + 4, height + 4));
    }
  };

  const under = (at: Point, area: Area) => {
    const pixel = Math.abs(area.x.invert(1) - area.x.invert(0));
    return cells[
      nearest(cells, at, {
        x: Math.max(cell.x * 0.75, 4 * pixel),
        y: cell.y * (shape === "tiles" ? 0.5 : 0.75),
      })
    ];
  };
  const select = (one: C | undefined) => one && onSelect?.(one);
  return (
    <CanvasPlot
      {...plot}
      axes={axes}
      draw={draw}
      tip={
        tip &&
        ((at, area) => {
          const one = under(at, area);
          return one && tip(one);
        })
      }
      onPick={onSelect && ((at, area) => select(under(at, area)))}
      onArrow={onSelect && selected && ((way) => select(cells[neighbour(cells, selected, way, cell)]))}
    />
  );
}

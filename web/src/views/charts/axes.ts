/** The frame of a canvas plot: where its data goes, and its axes. */
import { ticks } from "d3-array";
import type { Palette } from "../../logic/colour";
import { figure } from "../../logic/format";
import { linear, type Range, type Scale, span } from "../../logic/scale";

export const FONT = "11px Inter, system-ui, sans-serif";
export const TITLE_FONT = "500 11.5px Inter, system-ui, sans-serif";

export interface AxisSpec {
  label: string;
  range: Range;
  /** Ticks only at whole numbers. */
  whole?: boolean;
}

export interface Axes {
  x: AxisSpec;
  y: AxisSpec;
  /** A unit is as long on both axes. */
  equal?: boolean;
  /** y grows downwards, as a picture's rows do. */
  downwards?: boolean;
}

export interface Area {
  x: Scale;
  y: Scale;
  left: number;
  top: number;
  width: number;
  height: number;
}

const MARGIN = { left: 46, right: 10, top: 8, bottom: 40 };

export function areaOf(
  { x, y, equal, downwards }: Axes,
  outerWidth: number,
  mostHeight: number,
): Area & { outerHeight: number } {
  const room = Math.max(1, outerWidth - MARGIN.left - MARGIN.right);
  let [width, height] = [room, mostHeight - MARGIN.top - MARGIN.bottom];
  if (equal) {
    const unit = Math.min(width / span(x.range), height / span(y.range));
    [width, height] = [Math.round(unit * span(x.range)), Math.round(unit * span(y.range))];
  }
  const [left, top] = [MARGIN.left + Math.floor((room - width) / 2), MARGIN.top];
  return {
    x: linear(x.range, [left, left + width]),
    y: linear(y.range, downwards ? [top, top + height] : [top + height, top]),
    ...{ left, top, width, height },
    outerHeight: top + height + MARGIN.bottom,
  };
}

const ticksOf = ({ range, whole }: AxisSpec, pixels: number, apart: number) =>
  ticks(...range, Math.max(2, pixels / apart)).filter((tick) => !whole || Number.isInteger(tick));

export function drawAxes(pen: CanvasRenderingContext2D, axes: Axes, area: Area, palette: Palette) {
  const { left, top, width, height } = area;
  const bottom = top + height;
  const line = (x: number, y: number, across: number, down: number) => {
    pen.fillStyle = palette.axis;
    pen.fillRect(Math.round(x), Math.round(y), across, down);
    pen.fillStyle = palette.muted;
  };
  line(left - 1, bottom, width + 1, 1);
  line(left - 1, top, 1, height);

  pen.font = FONT;
  pen.textBaseline = "middle";
  pen.textAlign = "right";
  for (const tick of ticksOf(axes.y, height, 50)) {
    line(left - 5, area.y(tick), 4, 1);
    pen.fillText(figure(tick), left - 8, area.y(tick));
  }
  pen.textAlign = "center";
  for (const tick of ticksOf(axes.x, width, 70)) {
    line(area.x(tick), bottom, 1, 5);
    pen.fillText(figure(tick), area.x(tick), bottom + 13);
  }

  pen.font = TITLE_FONT;
  pen.fillText(axes.x.label, left + width / 2, bottom + 31);
  pen.save();
  pen.rotate(-Math.PI / 2);
  pen.fillText(axes.y.label, -(top + height / 2), left - MARGIN.left + 7);
  pen.restore();
}

import { useLayoutEffect, useMemo, useRef } from "react";
import type { Pixels, Schemas } from "../../api/types";
import { colourOf, type ColourScale, paint } from "../../logic/colour";
import { figure } from "../../logic/format";
import { outlineOf, poolOf, validRange } from "../../logic/pool";
import { type Point, rangeOf } from "../../logic/scale";
import type { Axes } from "./axes";
import { CanvasPlot, type Draw } from "./CanvasPlot";
import { ColourBar, Legend } from "./Legend";

/** Stands out on every colour of the inferno and the diverging scale. */
const OUTLINE = "#00c2d6";

const axesOf = (rows: number[][]): Axes => ({
  x: { label: "Column (px)", range: [0, rows[0]?.length ?? 1] },
  y: { label: "Row (px)", range: [0, rows.length] },
  equal: true,
  downwards: true,
});

function paintOn(canvas: HTMLCanvasElement, rows: number[][], scale: ColourScale) {
  [canvas.width, canvas.height] = [rows[0]?.length ?? 1, rows.length];
  canvas.getContext("2d")!.putImageData(new ImageData(paint(rows, scale), canvas.width), 0, 0);
  return canvas;
}

function useOutline({ rows, is_celsius }: Pixels, isotherm: number | undefined) {
  const edges = useMemo(
    () => (is_celsius && isotherm !== undefined ? outlineOf(poolOf(rows, isotherm)) : []),
    [rows, is_celsius, isotherm],
  );
  const draw: Draw = (pen, { x, y }) => {
    for (const [x1, y1, x2, y2] of edges) {
      pen.moveTo(x(x1), y(y1));
      pen.lineTo(x(x2), y(y2));
    }
    Object.assign(pen, { strokeStyle: OUTLINE, lineWidth: 1.2, lineCap: "square" });
    pen.stroke();
  };
  return { draw, isDrawn: edges.length > 0 };
}

interface Props {
  pixels: Pixels;
  /** The process's melting isotherm, in °C. */
  isotherm: number | undefined;
  height?: number;
}

export function FrameView({ pixels, isotherm, height = 360 }: Props) {
  const { rows, is_celsius } = pixels;
  const scale = useMemo((): ColourScale => ({ ramp: "inferno", range: validRange(rows) }), [rows]);
  const image = useMemo(() => paintOn(document.createElement("canvas"), rows, scale), [rows, scale]);
  const outline = useOutline(pixels, isotherm);
  const draw: Draw = (pen, area, palette) => {
    pen.imageSmoothingEnabled = area.width < image.width;
    pen.drawImage(image, area.left, area.top, area.width, area.height);
    outline.draw(pen, area, palette);
  };
  const tip = ({ x, y }: Point) => {
    const value = rows[Math.floor(y)]?.[Math.floor(x)];
    return (
      value !== undefined && (value > 0 ? `${figure(value)}${is_celsius ? " °C" : ""}` : "Invalid pixel")
    );
  };
  return (
    <figure className="chart">
      <CanvasPlot label="Melt-pool frame" axes={axesOf(rows)} height={height} draw={draw} tip={tip} />
      <ColourBar label={is_celsius ? "Temperature (°C)" : "Level (no °C scale)"} scale={scale} />
      <Legend
        keys={[outline.isDrawn && { label: `Melt pool, above ${figure(isotherm)} °C`, colour: OUTLINE }]}
      />
    </figure>
  );
}

/** Which places spoke for a pore, on the frame's own axes. */
export function InfluenceView({
  pixels,
  isotherm,
  height = 360,
  explanation: { influence, view },
}: Props & { explanation: Schemas["Explanation"] }) {
  const most = rangeOf(influence.flat().map(Math.abs))[1] || 1;
  const scale: ColourScale = { ramp: "diverging", range: [-most, most] };
  const side = view.side_px / influence.length;
  const outline = useOutline(pixels, isotherm);
  const draw: Draw = (pen, area, palette) => {
    pen.fillStyle = palette.grid;
    pen.fillRect(area.left, area.top, area.width, area.height);
    const size = area.x(side) - area.x(0) + 0.4;
    influence.forEach((values, row) =>
      values.forEach((value, column) => {
        pen.fillStyle = colourOf(value, scale);
        pen.fillRect(area.x(view.left_px + column * side), area.y(view.top_px + row * side), size, size);
      }),
    );
    outline.draw(pen, area, palette);
  };
  const tip = ({ x, y }: Point) => {
    const value = influence[Math.floor((y - view.top_px) / side)]?.[Math.floor((x - view.left_px) / side)];
    return value !== undefined && `${figure(value)} in the log-odds of a pore`;
  };
  return (
    <figure className="chart">
      <CanvasPlot
        label="Influence of each place on the verdict"
        axes={axesOf(pixels.rows)}
        height={height}
        draw={draw}
        tip={tip}
      />
      <ColourBar label="Influence (log-odds)" scale={scale} />
      <figcaption className="note">Red places spoke for a pore, and blue ones against.</figcaption>
    </figure>
  );
}

export function Thumbnail({ rows, scale, label }: { rows: number[][]; scale: ColourScale; label: string }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const {
    ramp,
    range: [low, high],
  } = scale;
  useLayoutEffect(
    () => void paintOn(canvas.current!, rows, { ramp, range: [low, high] }),
    [rows, ramp, low, high],
  );
  return <canvas ref={canvas} role="img" aria-label={label} />;
}

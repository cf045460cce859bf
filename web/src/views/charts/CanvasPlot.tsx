import {
  type KeyboardEvent,
  type MouseEvent,
  type ReactNode,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from "react";
import type { Palette } from "../../logic/colour";
import type { Point } from "../../logic/scale";
import { usePalette } from "../../state/theme";
import { type Area, areaOf, type Axes, drawAxes } from "./axes";
import { Tip } from "./Legend";
import { useWidth } from "./useWidth";

export type Draw = (pen: CanvasRenderingContext2D, area: Area, palette: Palette) => void;

interface Props {
  label: string;
  axes: Axes;
  /** With equal axes, the most that it takes. */
  height: number;
  draw: Draw;
  /** What to say about a place, in the data's units. */
  tip?: (at: Point, area: Area) => ReactNode;
  onPick?: (at: Point, area: Area) => void;
  /** Makes it a stop of the Tab key. Up is +y. */
  onArrow?: (way: Point) => void;
}

const ARROWS: Record<string, Point | undefined> = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: 1 },
  ArrowDown: { x: 0, y: -1 },
};

/** Axes around whatever `draw` paints. A moving pointer does not repaint it. */
export function CanvasPlot({ label, axes, height, draw, tip, onPick, onArrow }: Props) {
  const [host, width] = useWidth();
  const canvas = useRef<HTMLCanvasElement>(null);
  const palette = usePalette();
  const [pointer, setPointer] = useState<Point>();
  const area = useMemo(() => areaOf(axes, width, height), [axes, width, height]);

  useLayoutEffect(() => {
    if (width === 0) return;
    const element = canvas.current!;
    // At least twice the screen's pixels, so that it prints sharply.
    const ratio = Math.max(2, devicePixelRatio);
    [element.width, element.height] = [width * ratio, area.outerHeight * ratio];
    const pen = element.getContext("2d")!;
    pen.scale(ratio, ratio);
    drawAxes(pen, axes, area, palette);
    pen.rect(area.left, area.top, area.width, area.height);
    pen.clip();
    pen.beginPath();
    draw(pen, area, palette);
  }, [axes, area, draw, palette, width]);

  const pixelOf = ({ nativeEvent }: MouseEvent) => ({ x: nativeEvent.offsetX, y: nativeEvent.offsetY });
  const dataOf = ({ x, y }: Point) => ({ x: area.x.invert(x), y: area.y.invert(y) });
  const onKeyDown = (event: KeyboardEvent) => {
    const way = ARROWS[event.key];
    if (!way || event.altKey || event.metaKey) return;
    event.preventDefault();
    onArrow?.(way);
  };
  const text = pointer && tip?.(dataOf(pointer), area);
  return (
    <div
      ref={host}
      className="plot"
      style={{ height: width ? area.outerHeight : height }}
      {...(onArrow
        ? {
            role: "application",
            tabIndex: 0,
            "aria-label": `${label}. The arrow keys move the selection.`,
            onKeyDown,
          }
        : { role: "img", "aria-label": label })}
    >
      <canvas
        ref={canvas}
        style={{ width, height: area.outerHeight, cursor: text && onPick ? "pointer" : undefined }}
        onMouseMove={(event) => setPointer(pixelOf(event))}
        onMouseLeave={() => setPointer(undefined)}
        onClick={(event) => onPick?.(dataOf(pixelOf(event)), area)}
      />
      {text && (
        <Tip at={pointer} width={width}>
          {text}
        </Tip>
      )}
    </div>
  );
}

import { type KeyboardEvent, useEffectEvent, useLayoutEffect, useRef, useState } from "react";
import uPlot from "uplot";
import { figure } from "../../logic/format";
import { rangeOf } from "../../logic/scale";
import { usePalette } from "../../state/theme";
import { type Key, Legend, Swatch, Tip } from "./Legend";
import { type Band, type Design, type Line, lineOptions, type Marks, translucent } from "./lineOptions";
import { useWidth } from "./useWidth";

interface Props extends Omit<Design, "lines" | "bandColour">, Marks {
  /** Says what it shows to those who cannot see it. */
  label: string;
  /** Rising. */
  x: readonly number[];
  lines: Line[];
  band?: Band;
  height?: number;
  /** Names `point`. */
  pointLabel?: string;
  hideLegend?: boolean;
}

const MOST_IN_TIP = 12;

/** Drag to zoom and double-click to see all. The arrow keys move the cursor. */
export function LineChart({
  label,
  x,
  lines,
  band,
  height = 220,
  shades,
  rule,
  point,
  pointLabel,
  hideLegend,
  ...axes
}: Props) {
  const [host, width] = useWidth();
  const palette = usePalette();
  const plot = useRef<uPlot>(undefined);
  const isZoomed = useRef(false);
  const [cursor, setCursor] = useState<{ index: number; left: number }>();
  const marks = useRef<Marks>({});

  const styles = lines.map(({ colour, dash, width, stepped }) => ({ colour, dash, width, stepped }));
  const design = JSON.stringify({ ...axes, lines: styles, bandColour: band?.colour } satisfies Design);
  const columns = [x, ...lines.map(({ values }) => values), ...(band ? [band.low, band.high] : [])];
  const data = useEffectEvent(() => columns as uPlot.AlignedData);

  useLayoutEffect(() => {
    marks.current = { shades, rule, point };
    if (width === 0) return;
    const made = plot.current;
    const isSame =
      made?.data.length === columns.length && columns.every((column, at) => column === made.data[at]);
    if (!made || isSame || made.series.length !== columns.length) return;
    made.setData(columns as uPlot.AlignedData, !isZoomed.current);
    if (isZoomed.current) made.redraw();
  });

  useLayoutEffect(() => {
    if (width === 0) return;
    const options = lineOptions(JSON.parse(design) as Design, palette, () => marks.current);
    const setCursorHook = ({ cursor: { idx, left = 0 }, bbox }: uPlot) =>
      setCursor((old) => {
        if (idx == null || left < 0) return undefined;
        return old?.index === idx ? old : { index: idx, left: bbox.left / uPlot.pxRatio + left };
      });
    const setScaleHook = ({ scales, data: [xs] }: uPlot) => {
      isZoomed.current =
        (scales.x?.min ?? -Infinity) > xs[0]! || (scales.x?.max ?? Infinity) < xs[xs.length - 1]!;
    };
    const hooks = { ...options.hooks, setCursor: [setCursorHook], setScale: [setScaleHook] };
    const made = new uPlot({ ...options, hooks, width, height }, data(), host.current!);
    plot.current = made;
    return () => {
      made.destroy();
      plot.current = undefined;
    };
  }, [design, palette, width, height, host]);

  const shadesKey = JSON.stringify(shades);
  useLayoutEffect(() => {
    if (plot.current?.status) plot.current.redraw(false);
  }, [shadesKey, rule, point?.x, point?.y]);

  const onKeyDown = (event: KeyboardEvent) => {
    const by = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!by || !plot.current || x.length === 0) return;
    event.preventDefault();
    const index = Math.min(x.length - 1, Math.max(0, (cursor?.index ?? -1) + by * (event.shiftKey ? 10 : 1)));
    plot.current.setCursor({ left: plot.current.valToPos(x[index]!, "x"), top: 10 });
  };

  const [low, high] = rangeOf(lines.flatMap(({ values }) => values));
  const shadeKeys = (shades ?? [])
    .filter(({ ranges }) => ranges.length > 0)
    .map(({ label, colour }): Key => ({ label, colour: translucent(colour), mark: "square" }));
  const at = cursor?.index ?? -1;
  return (
    <figure className="chart">
      {!hideLegend && (
        <Legend
          keys={[
            ...lines,
            band && { label: band.label, colour: translucent(band.colour), mark: "square" },
            ...shadeKeys,
            !!pointLabel && { label: pointLabel, colour: palette.text, mark: "dot" },
          ]}
        />
      )}
      <div
        ref={host}
        className="plot"
        style={{ height }}
        tabIndex={0}
        role="group"
        aria-roledescription="chart"
        aria-label={label}
        aria-description={`${axes.yLabel} from ${figure(low)} to ${figure(high)}. The arrow keys read the values.`}
        onKeyDown={onKeyDown}
        onBlur={() => plot.current?.setCursor({ left: -10, top: -10 })}
      >
        <div aria-live="polite">
          {cursor && at < x.length && (
            <Tip at={{ x: cursor.left, y: 8 }} width={width}>
              <span className="muted">
                {axes.xLabel} {figure(x[at])}
              </span>
              {lines.slice(0, MOST_IN_TIP).map((line, place) => (
                <span key={place} className="row whole">
                  <Swatch {...line} />
                  <span className="clipped grow">{line.label}</span>
                  <strong>{figure(line.values[at])}</strong>
                </span>
              ))}
              {band?.low[at] != null && (
                <span className="muted">
                  {band.label}: {figure(band.low[at])} to {figure(band.high[at])}
                </span>
              )}
            </Tip>
          )}
        </div>
      </div>
    </figure>
  );
}

/** The axes of a parallel-coordinates plot. */
import { ticks } from "d3-array";
import { figure, naturally } from "./format";
import { rangeOf, shareOf } from "./scale";

export interface Axis {
  /** From 0 to 1 for each value; undefined where it is absent or not finite. */
  places: (number | undefined)[];
  ticks: { place: number; label: string }[];
}

const MOST_TICKS = 8;
const NON_FINITE = ["NaN", "Infinity", "-Infinity"];

export function axisOf(raw: (string | number | undefined)[]): Axis {
  const values = raw.map((value) => (NON_FINITE.includes(String(value)) ? undefined : value));
  const present = values.filter((value) => value !== undefined);
  const isNumeric = present.every((value) => value !== "" && Number.isFinite(Number(value)));
  if (!isNumeric) {
    const names = [...new Set(present.map(String))].sort(naturally);
    const place = (name: string) => shareOf(names.indexOf(name), [0, names.length - 1]);
    const stride = Math.ceil(names.length / MOST_TICKS);
    return {
      places: values.map((value) => (value === undefined ? undefined : place(String(value)))),
      ticks: names.filter((_, at) => at % stride === 0).map((label) => ({ label, place: place(label) })),
    };
  }

  const numbers = [...new Set(present.map(Number))];
  const [low, high] = rangeOf(numbers);
  // Learning rates and their like are drawn from decades.
  const isLog = low > 0 && high / low >= 100;
  const warp = isLog ? Math.log10 : (value: number) => value;
  const place = (value: number) => shareOf(warp(value), [warp(low), warp(high)]);
  const round = isLog
    ? ticks(warp(low), warp(high), 3).map((power) => 10 ** power)
    : ticks(low, high, 4).filter((tick) => Number.isInteger(tick) || !numbers.every(Number.isInteger));
  const inner = numbers.length > 2 ? round.filter((tick) => Math.abs(place(tick) - 0.5) < 0.42) : [];
  const marked = numbers.length ? [...new Set([low, ...inner, high])] : [];
  return {
    places: values.map((value) => (value === undefined ? undefined : place(Number(value)))),
    ticks: marked.map((value) => ({ place: place(value), label: figure(value) })),
  };
}

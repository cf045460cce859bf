/** Puts metric histories on one axis of steps. */
import type { MetricPoint } from "../api/types";

/** `null` breaks a line, where a value is not finite. `undefined` does not: the curve has no such step. */
export type Sample = number | null | undefined;

export interface Aligned {
  steps: number[];
  curves: Sample[][];
  /** The steps at which some curve is NaN or infinite. */
  broken: number[];
}

export function align(histories: MetricPoint[][]): Aligned {
  // A step may be logged more than once. Each repeat gets a place, or it could hide a spike.
  const repeats = new Map<number, number>();
  const grouped = histories.map((points) => {
    const byStep = new Map<number, number[]>();
    for (const { step, value } of points) {
      const values = byStep.get(step) ?? [];
      byStep.set(step, values);
      repeats.set(step, Math.max(repeats.get(step) ?? 0, values.push(Number(value))));
    }
    return byStep;
  });
  const places = [...repeats]
    .sort(([a], [b]) => a - b)
    .flatMap(([step, times]) => Array.from({ length: times }, (_, repeat) => ({ step, repeat })));
  const curves = grouped.map((byStep) =>
    places.map(({ step, repeat }) => {
      const value = byStep.get(step)?.[repeat];
      return value === undefined || Number.isFinite(value) ? value : null;
    }),
  );
  const steps = places.map(({ step }) => step);
  return { steps, curves, broken: steps.filter((_, at) => curves.some((curve) => curve[at] === null)) };
}

/** The places of the values that no line reaches, and that must be drawn as dots. */
export function isolated(curve: readonly Sample[]): number[] {
  const own = curve.flatMap((value, at) => (value === undefined ? [] : [{ value, at }]));
  return own
    .filter(
      ({ value }, place) => value !== null && own[place - 1]?.value == null && own[place + 1]?.value == null,
    )
    .map(({ at }) => at);
}

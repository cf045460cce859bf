/** Puts metric histories on one axis of steps. */
import type { MetricPoint } from "../api/types";

/** `null` breaks a line, where a value is not finite. `undefined` does not: the curve has no such step. */
export type CurveValue = number | null | undefined;

export interface AlignedCurves {
  steps: number[];
  curves: CurveValue[][];
  /** The steps at which some curve is NaN or infinite. */
  nonFiniteSteps: number[];
}

/** A history's values by step. A step may be logged more than once. */
function groupByStep(points: MetricPoint[]): Map<number, number[]> {
  const byStep = new Map<number, number[]>();
  for (const { step, value } of points) {
    const values = byStep.get(step) ?? [];
    values.push(Number(value));
    byStep.set(step, values);
  }
  return byStep;
}

/** The positions on the shared axis. Each repeat of a step gets its own, or it could hide a spike. */
function slotsOf(histories: Map<number, number[]>[]): { step: number; repeat: number }[] {
  const repeats = new Map<number, number>();
  for (const byStep of histories) {
    for (const [step, values] of byStep) {
      repeats.set(step, Math.max(repeats.get(step) ?? 0, values.length));
    }
  }
  const ascending = [...repeats].sort(([a], [b]) => a - b);
  return ascending.flatMap(([step, times]) =>
    Array.from({ length: times }, (_, repeat) => ({ step, repeat })),
  );
}

export function alignCurves(histories: MetricPoint[][]): AlignedCurves {
  const grouped = histories.map(groupByStep);
  const slots = slotsOf(grouped);
  const curves = grouped.map((byStep) =>
    slots.map(({ step, repeat }) => {
      const value = byStep.get(step)?.[repeat];
      if (value === undefined) return undefined;
      return Number.isFinite(value) ? value : null;
    }),
  );
  const steps = slots.map(({ step }) => step);
  const nonFiniteSteps = steps.filter((_, index) => curves.some((curve) => curve[index] === null));
  return { steps, curves, nonFiniteSteps };
}

/**
 * The indices of the values that have a gap on both sides. No line reaches them, so they are drawn as dots.
 */
export function isolatedIndices(curve: readonly CurveValue[]): number[] {
  const logged = curve.flatMap((value, index) => (value === undefined ? [] : [{ value, index }]));
  const hasValue = (position: number) => logged[position]?.value != null;
  return logged
    .filter((_, position) => hasValue(position) && !hasValue(position - 1) && !hasValue(position + 1))
    .map(({ index }) => index);
}

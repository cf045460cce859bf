/** What another threshold would have made of a run's test frames. */
import type { CurvePoint, FramePrediction } from "../api/artifacts";
import type { Label, Outcome } from "../api/types";

export type Confusion = Record<Label, Record<Outcome, number>>;

/** Without a threshold, the run's own verdict. No threshold settles an undecidable frame. */
export function verdictAt(frame: FramePrediction, threshold: number | undefined): Outcome {
  if (threshold === undefined || frame.verdict === "undecidable") return frame.verdict;
  if (frame.probability === null) return "undecidable";
  return frame.probability >= threshold ? "bad" : "good";
}

export function confusion(frames: FramePrediction[], threshold?: number): Confusion {
  const counts = { good: { good: 0, bad: 0, undecidable: 0 }, bad: { good: 0, bad: 0, undecidable: 0 } };
  for (const frame of frames) counts[frame.label][verdictAt(frame, threshold)]++;
  return counts;
}

/** As in the run's report, an undecidable pore counts as missed. */
export function tradeOff({ good, bad }: Confusion) {
  const [found, missed, falseAlarms] = [bad.bad, bad.good + bad.undecidable, good.bad];
  const share = (whole: number) => (whole ? found / whole : undefined);
  return { found, missed, falseAlarms, recall: share(found + missed), precision: share(found + falseAlarms) };
}

/** Missed pores first, and within each kind the most confident mistake first. */
export function mistakes(frames: FramePrediction[], threshold?: number): FramePrediction[] {
  const flagged = (frame: FramePrediction) => verdictAt(frame, threshold) === "bad";
  const rising = (a: FramePrediction, b: FramePrediction) => (a.probability ?? 0) - (b.probability ?? 0);
  return [
    ...frames.filter((frame) => frame.label === "bad" && !flagged(frame)).sort(rising),
    ...frames.filter((frame) => frame.label === "good" && flagged(frame)).sort((a, b) => rising(b, a)),
  ];
}

/** The precision at which each recall is first reached: the steps whose area is the average precision. */
export function precisionByRecall(curve: CurvePoint[]): { recall: number[]; precision: number[] } {
  const pores = curve.at(-1)?.found ?? 0;
  const gains = curve.filter((point, at) => point.found > (curve[at - 1]?.found ?? 0));
  const precision = gains.map(({ found, false_alarms }) => found / (found + false_alarms));
  if (gains.length === 0) return { recall: [], precision: [] };
  return {
    recall: [0, ...gains.map(({ found }) => found / pores)],
    precision: [precision[0]!, ...precision],
  };
}

/** Recounts a run's test frames at another decision threshold. */
import type { CurvePoint, FramePrediction } from "../api/artifacts";
import type { Label, VerdictLabel } from "../api/types";

/** A confusion matrix, indexed by the true label and then by the verdict. */
export type ConfusionMatrix = Record<Label, Record<VerdictLabel, number>>;

/** Without a threshold, the run's own verdict. No threshold settles an undecidable frame. */
export function verdictAt(frame: FramePrediction, threshold: number | undefined): VerdictLabel {
  if (threshold === undefined || frame.verdict === "undecidable") return frame.verdict;
  if (frame.probability === null) return "undecidable";
  return frame.probability >= threshold ? "bad" : "good";
}

export function confusionMatrix(frames: FramePrediction[], threshold?: number): ConfusionMatrix {
  const counts = { good: { good: 0, bad: 0, undecidable: 0 }, bad: { good: 0, bad: 0, undecidable: 0 } };
  for (const frame of frames) counts[frame.label][verdictAt(frame, threshold)]++;
  return counts;
}

/** As in the run's report, an undecidable pore counts as missed. */
export function tradeOff({ good, bad }: ConfusionMatrix) {
  const found = bad.bad;
  const missed = bad.good + bad.undecidable;
  const falseAlarms = good.bad;
  const foundShareOf = (total: number) => (total > 0 ? found / total : undefined);
  const recall = foundShareOf(found + missed);
  const precision = foundShareOf(found + falseAlarms);
  return { found, missed, falseAlarms, recall, precision };
}

/** Missed pores first, and within each kind the most confident mistake first. */
export function misclassifiedFrames(frames: FramePrediction[], threshold?: number): FramePrediction[] {
  const isFlagged = (frame: FramePrediction) => verdictAt(frame, threshold) === "bad";
  const probabilityOf = (frame: FramePrediction) => frame.probability ?? 0;
  const missed = frames.filter((frame) => frame.label === "bad" && !isFlagged(frame));
  const falseAlarms = frames.filter((frame) => frame.label === "good" && isFlagged(frame));
  missed.sort((a, b) => probabilityOf(a) - probabilityOf(b));
  falseAlarms.sort((a, b) => probabilityOf(b) - probabilityOf(a));
  return [...missed, ...falseAlarms];
}

/** The precision at which each recall is first reached: the steps whose area is the average precision. */
export function precisionByRecall(curve: CurvePoint[]): { recall: number[]; precision: number[] } {
  const pores = curve.at(-1)?.found ?? 0;
  const gains = curve.filter((point, index) => point.found > (curve[index - 1]?.found ?? 0));
  const precision = gains.map(({ found, false_alarms }) => found / (found + false_alarms));
  if (gains.length === 0) return { recall: [], precision: [] };
  return {
    recall: [0, ...gains.map(({ found }) => found / pores)],
    precision: [precision[0]!, ...precision],
  };
}

import { range } from "d3-array";
import { useMemo } from "react";
import type { PorosityPredictions } from "../../api/artifacts";
import type { Run } from "../../api/types";
import { count, fixed, plural } from "../../logic/format";
import { metricOf } from "../../logic/runs";
import { type Confusion, confusion, mistakes, precisionByRecall, tradeOff } from "../../logic/threshold";
import { usePorosityPredictions } from "../../state/artifacts";
import { usePalette } from "../../state/theme";
import { useDraft, useView } from "../../state/view";
import { LineChart } from "../charts/LineChart";
import { Button } from "../ui/Button";
import { Card } from "../ui/Page";
import { Slider } from "../ui/Slider";
import { Empty, Loaded } from "../ui/States";
import { Mistakes } from "./Mistakes";

const THRESHOLDS = range(1, 200).map((step) => step / 200);

function Matrix({ counts: { good, bad } }: { counts: Confusion }) {
  const cell = (value: number, tone: string, title: string) => (
    <td className={value ? tone : "plain"}>
      <strong>{count(value)}</strong>
      <span className="note">{title}</span>
    </td>
  );
  const hasUndecidable = good.undecidable + bad.undecidable > 0;
  return (
    <table className="confusion" aria-label="Confusion matrix">
      <thead>
        <tr>
          <td style={{ width: 60 }} />
          <th scope="col">Judged bad</th>
          <th scope="col">Judged good</th>
          {hasUndecidable && <th scope="col">Undecidable</th>}
        </tr>
      </thead>
      <tbody>
        <tr>
          <th scope="row">Labelled bad</th>
          {cell(bad.bad, "info", "pores found")}
          {cell(bad.good, "bad", "missed pores")}
          {hasUndecidable && cell(bad.undecidable, "bad", "also missed")}
        </tr>
        <tr>
          <th scope="row">Labelled good</th>
          {cell(good.bad, "bad", "false alarms")}
          {cell(good.good, "info", "rightly passed")}
          {hasUndecidable && cell(good.undecidable, "warn", "not judged")}
        </tr>
      </tbody>
    </table>
  );
}

function Explorer({ run, predictions: { frames, curve } }: { run: Run; predictions: PorosityPredictions }) {
  const [view, { series }] = [useView(), usePalette()];
  const settled = view.number("threshold");
  const [threshold, setThreshold] = useDraft(settled, (threshold) => view.set({ threshold }), 200);
  const counts = confusion(frames, threshold);
  const { recall, precision } = tradeOff(counts);
  const steps = useMemo(() => precisionByRecall(curve), [curve]);
  const [missed, falseAlarms] = useMemo(() => {
    const all = THRESHOLDS.map((at) => tradeOff(confusion(frames, at)));
    return [all.map(({ missed }) => missed), all.map(({ falseAlarms }) => falseAlarms)];
  }, [frames]);
  const shown = threshold ?? metricOf(run.metrics, "threshold") ?? 0.5;
  return (
    <>
      <Card title="Missed pores against false alarms">
        <div className="row">
          <Slider
            label="Threshold"
            value={shown}
            max={1}
            step={0.001}
            text={fixed(shown, 3)}
            onChange={setThreshold}
          />
          <Button disabled={threshold === undefined} onClick={() => setThreshold(undefined)}>
            Reset
          </Button>
        </div>
        <div className="columns three">
          <div className="lead" aria-live="polite">
            <Matrix counts={counts} />
          </div>
          <LineChart
            label="Missed pores and false alarms at each threshold"
            xLabel="Threshold (probability)"
            yLabel="Test frames"
            xRange={[0, 1]}
            x={THRESHOLDS}
            rule={shown}
            lines={[
              { label: "Missed pores", colour: series[5]!, values: missed },
              { label: "False alarms", colour: series[0]!, dash: [5, 3], values: falseAlarms },
            ]}
          />
          {steps.recall.length === 0 ? (
            <Empty title="No precision-recall curve">The test set has no pore.</Empty>
          ) : (
            <LineChart
              label="Precision-recall curve"
              xLabel="Recall"
              yLabel="Precision"
              xRange={[0, 1]}
              yRange={[0, 1.02]}
              x={steps.recall}
              lines={[{ label: "PR curve", colour: series[0]!, stepped: true, values: steps.precision }]}
              point={
                recall !== undefined && precision !== undefined ? { x: recall, y: precision } : undefined
              }
              pointLabel="These counts"
            />
          )}
        </div>
        <p className="note">
          {threshold === undefined
            ? `These are the run's own verdicts on its ${plural(frames.length, "test frame")}; under cross-validation each fold had its own threshold. Move the slider to count the same predictions at another.`
            : `Recounted from the run's predictions for its ${plural(frames.length, "test frame")}. The served model keeps its threshold, and one chosen here flatters itself on these frames.`}
        </p>
      </Card>
      <Mistakes process={run.process ?? "default"} frames={mistakes(frames, settled)} threshold={settled} />
    </>
  );
}

export const PorosityResults = ({ run }: { run: Run }) => (
  <Loaded query={usePorosityPredictions(run.id)} height={380}>
    {(predictions) => <Explorer run={run} predictions={predictions} />}
  </Loaded>
);

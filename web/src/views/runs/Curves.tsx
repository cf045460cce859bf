import { useQueries, type UseQueryResult } from "@tanstack/react-query";
import { ChartSpline } from "lucide-react";
import { useMemo } from "react";
import type { Curve, Run } from "../../api/types";
import { strokeOf } from "../../logic/colour";
import { alignCurves } from "../../logic/curves";
import { formatCount, plural } from "../../logic/format";
import { curveKeys, getOwn, isActive, keysOf } from "../../logic/runs";
import { curveQuery } from "../../state/runs";
import { usePalette } from "../../state/theme";
import { explicitList, useViewState } from "../../state/view";
import { Legend } from "../charts/Legend";
import { LineChart } from "../charts/LineChart";
import { Checkbox } from "../ui/Fields";
import { Card } from "../ui/Page";
import { Picker } from "../ui/Picker";
import { EmptyState, ErrorNotice, Skeleton } from "../ui/States";

const combineResults = (results: UseQueryResult<Curve>[]) => ({
  curves: results.map(({ data }) => data),
  isPending: results.every(({ isPending }) => isPending),
  error: results.find(({ error }) => error)?.error,
});

function MetricChart({ runs, metric, isLog }: { runs: Run[]; metric: string; isLog: boolean }) {
  const palette = usePalette();
  const runsWithMetric = runs
    .map((run, runIndex) => ({ run, runIndex }))
    .filter(({ run }) => getOwn(run.metrics, metric) !== undefined);
  const { curves, isPending, error } = useQueries({
    queries: runsWithMetric.map(({ run }) => curveQuery(run, metric)),
    combine: combineResults,
  });
  const aligned = useMemo(() => alignCurves(curves.map((curve) => curve?.points ?? [])), [curves]);
  const canLog = aligned.curves.every((curve) => curve.every((value) => value == null || value > 0));
  const downsampled = curves.find((curve) => curve && curve.total > curve.points.length);
  if (runsWithMetric.length === 0)
    return <EmptyState title={metric}>This metric has not been logged.</EmptyState>;
  if (isPending) return <Skeleton height={246} />;
  return (
    <div className="stack tight">
      <h3>{metric}</h3>
      <ErrorNotice error={error} />
      <LineChart
        label={`${metric} by step`}
        xLabel={runsWithMetric.every(({ run }) => run.kind) ? "Epoch" : "Step"}
        yLabel={metric.endsWith("loss") ? "Loss" : "Value"}
        wholeX
        hideLegend
        isLog={isLog && canLog}
        x={aligned.steps}
        lines={runsWithMetric.map(({ run, runIndex }, index) => ({
          label: run.name,
          ...strokeOf(palette, runIndex),
          values: aligned.curves[index] ?? [],
        }))}
        shades={[
          {
            label: "Not finite",
            colour: palette.bad,
            ranges: aligned.nonFiniteSteps.map((step) => [step, step]),
          },
        ]}
      />
      {(downsampled || aligned.nonFiniteSteps.length > 0 || (isLog && !canLog)) && (
        <p className="note">
          {downsampled && `Thinned from ${formatCount(downsampled.total)} points, keeping the extremes. `}
          {aligned.nonFiniteSteps.length > 0 &&
            `NaN or infinite at ${plural(aligned.nonFiniteSteps.length, "marked step")}. `}
          {isLog && !canLog && "It has values of 0 or less, so its axis stays linear."}
        </p>
      )}
    </div>
  );
}

/** A chart for each chosen metric, with a line for each run. They grow while a run does. */
export function Curves({ runs }: { runs: Run[] }) {
  const view = useViewState();
  const palette = usePalette();
  const metrics = view.list("curve") ?? curveKeys(runs);
  const isLog = view.text("log") === "true";
  const actions = (
    <>
      <Checkbox checked={isLog} onChange={(log) => view.set({ log })}>
        Log scale
      </Checkbox>
      <Picker
        text="Metrics"
        icon={ChartSpline}
        options={keysOf(runs, "metrics")}
        chosen={metrics}
        onChange={(chosen) => view.set({ curve: chosen && explicitList(chosen) })}
      />
    </>
  );
  return (
    <Card title="Curves" actions={actions}>
      {runs.length > 1 && (
        <Legend
          entries={runs.map(({ name }, runIndex) => ({ label: name, ...strokeOf(palette, runIndex) }))}
        />
      )}
      {metrics.length === 0 && (
        <EmptyState title="No curves">
          {runs.some(({ status }) => isActive(status))
            ? "They appear with the first logged step."
            : "Choose metrics to plot."}
        </EmptyState>
      )}
      <div className="columns">
        {metrics.map((metric) => (
          <MetricChart key={metric} runs={runs} metric={metric} isLog={isLog} />
        ))}
      </div>
    </Card>
  );
}

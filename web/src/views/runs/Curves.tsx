import { useQueries, type UseQueryResult } from "@tanstack/react-query";
import { ChartSpline } from "lucide-react";
import { useMemo } from "react";
import type { Curve, Run } from "../../api/types";
import { strokeOf } from "../../logic/colour";
import { align } from "../../logic/curves";
import { count, plural } from "../../logic/format";
import { curveKeys, isActive, keysOf, own } from "../../logic/runs";
import { curveQuery } from "../../state/runs";
import { usePalette } from "../../state/theme";
import { explicit, useView } from "../../state/view";
import { Legend } from "../charts/Legend";
import { LineChart } from "../charts/LineChart";
import { Check } from "../ui/Fields";
import { Card } from "../ui/Page";
import { Picker } from "../ui/Picker";
import { Empty, Problem, Skeleton } from "../ui/States";

const gather = (results: UseQueryResult<Curve>[]) => ({
  curves: results.map(({ data }) => data),
  isPending: results.every(({ isPending }) => isPending),
  error: results.find(({ error }) => error)?.error,
});

function MetricChart({ runs, metric, isLog }: { runs: Run[]; metric: string; isLog: boolean }) {
  const palette = usePalette();
  const having = runs
    .map((run, place) => ({ run, place }))
    .filter(({ run }) => own(run.metrics, metric) !== undefined);
  const { curves, isPending, error } = useQueries({
    queries: having.map(({ run }) => curveQuery(run, metric)),
    combine: gather,
  });
  const aligned = useMemo(() => align(curves.map((curve) => curve?.points ?? [])), [curves]);
  const canLog = aligned.curves.every((curve) => curve.every((value) => value == null || value > 0));
  const thinned = curves.find((curve) => curve && curve.total > curve.points.length);
  if (having.length === 0) return <Empty title={metric}>This metric has not been logged.</Empty>;
  if (isPending) return <Skeleton height={246} />;
  return (
    <div className="stack tight">
      <h3>{metric}</h3>
      <Problem error={error} />
      <LineChart
        label={`${metric} by step`}
        xLabel={having.every(({ run }) => run.kind) ? "Epoch" : "Step"}
        yLabel={metric.endsWith("loss") ? "Loss" : "Value"}
        wholeX
        hideLegend
        isLog={isLog && canLog}
        x={aligned.steps}
        lines={having.map(({ run, place }, at) => ({
          label: run.name,
          ...strokeOf(palette, place),
          values: aligned.curves[at] ?? [],
        }))}
        shades={[
          {
            label: "Not finite",
            colour: palette.bad,
            ranges: aligned.broken.map((step) => [step, step]),
          },
        ]}
      />
      {(thinned || aligned.broken.length > 0 || (isLog && !canLog)) && (
        <p className="note">
          {thinned && `Thinned from ${count(thinned.total)} points, keeping the extremes. `}
          {aligned.broken.length > 0 &&
            `NaN or infinite at ${plural(aligned.broken.length, "marked step")}. `}
          {isLog && !canLog && "It has values of 0 or less, so its axis stays linear."}
        </p>
      )}
    </div>
  );
}

/** A chart for each chosen metric, with a line for each run. They grow while a run does. */
export function Curves({ runs }: { runs: Run[] }) {
  const [view, palette] = [useView(), usePalette()];
  const metrics = view.list("curve") ?? curveKeys(runs);
  const isLog = view.text("log") === "true";
  const actions = (
    <>
      <Check checked={isLog} onChange={(log) => view.set({ log })}>
        Log scale
      </Check>
      <Picker
        text="Metrics"
        icon={ChartSpline}
        options={keysOf(runs, "metrics")}
        chosen={metrics}
        onChange={(chosen) => view.set({ curve: chosen && explicit(chosen) })}
      />
    </>
  );
  return (
    <Card title="Curves" actions={actions}>
      {runs.length > 1 && (
        <Legend keys={runs.map(({ name }, place) => ({ label: name, ...strokeOf(palette, place) }))} />
      )}
      {metrics.length === 0 && (
        <Empty title="No curves">
          {runs.some(({ status }) => isActive(status))
            ? "They appear with the first logged step."
            : "Choose metrics to plot."}
        </Empty>
      )}
      <div className="columns">
        {metrics.map((metric) => (
          <MetricChart key={metric} runs={runs} metric={metric} isLog={isLog} />
        ))}
      </div>
    </Card>
  );
}

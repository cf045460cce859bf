import type { Run } from "../../api/types";
import { figure, fixed, percent } from "../../logic/format";
import { metricOf } from "../../logic/runs";
import { isFinite } from "../../logic/scale";
import { Tile, Tiles } from "../ui/Figures";

/** A finished run's main test scores, each beside what it must be read against. */
export function Headlines({ run }: { run: Run }) {
  const test = (key: string) => metricOf(run.metrics, `test/${key}`);
  if (run.kind === "emission") {
    return (
      <Tiles>
        <Tile title="Test RMSE" note="Of the next section's mean">
          {figure(test("rmse"))}
        </Tile>
        <Tile title="Persistence RMSE" note="Repeating the last section">
          {figure(test("persistence_rmse"))}
        </Tile>
        <Tile title="Linear RMSE" note="A linear model">
          {figure(test("linear_rmse"))}
        </Tile>
        <Tile title="Interval coverage" note={`The aim is ${percent(Number(run.params.coverage), 0)}`}>
          {percent(test("coverage"))}
        </Tile>
        <Tile title="Test windows">{figure(test("windows"))}</Tile>
      </Tiles>
    );
  }
  const baselines = ["always_good", "low_layer", "low_deviation"]
    .map((name) => test(`${name}/pr_auc`))
    .filter(isFinite);
  const [low, high, found, missed] = ["pr_auc_low", "pr_auc_high", "pores_found", "pores_missed"].map(test);
  return (
    <Tiles>
      <Tile title="Test PR-AUC" note={low !== undefined && `${fixed(low, 3)} to ${fixed(high, 3)} (95%)`}>
        {fixed(test("pr_auc"), 3)}
      </Tile>
      <Tile title="Best baseline" note="PR-AUC without a model">
        {fixed(baselines.length ? Math.max(...baselines) : undefined, 3)}
      </Tile>
      <Tile
        title="Pores found"
        note={found !== undefined && missed !== undefined && `Of ${figure(found + missed)}`}
      >
        {figure(found)}
      </Tile>
      <Tile title="False alarms" note={`In ${figure(test("frames"))} test frames`}>
        {figure(test("false_alarms"))}
      </Tile>
      <Tile title="Served threshold" note="Probability of a pore">
        {fixed(metricOf(run.metrics, "threshold"), 3)}
      </Tile>
    </Tiles>
  );
}

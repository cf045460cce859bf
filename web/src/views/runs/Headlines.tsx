import type { Run } from "../../api/types";
import { figure, fixed, percent } from "../../logic/format";
import { metricOf } from "../../logic/runs";
import { isFinite } from "../../logic/scale";
import { Tile, Tiles } from "../ui/Figures";

const testMetrics = (run: Run) => (key: string) => metricOf(run.metrics, `test/${key}`);

/** Old runs have no previews, no errors at layer starts and no count of all alarms. */
function EmissionHeadlines({ run }: { run: Run }) {
  const test = testMetrics(run);
  const previewRmse = test("preview/rmse");
  const startRmse = test("layer_start/rmse");
  const alarms = test("alarms/all/raised");
  const caught = test("alarms/all/caught");
  const networkShare = metricOf(run.metrics, "network_share");
  return (
    <Tiles>
      {previewRmse !== undefined && (
        <Tile title="Whole-layer RMSE" note={`The layer below: ${figure(test("preview/layer_below_rmse"))}`}>
          {figure(previewRmse)}
        </Tile>
      )}
      <Tile
        title="Next-section RMSE"
        note={startRmse !== undefined && `At layer starts: ${figure(startRmse)}`}
      >
        {figure(test("rmse"))}
      </Tile>
      <Tile title="Persistence RMSE" note="Repeating the last section">
        {figure(test("persistence_rmse"))}
      </Tile>
      <Tile
        title="Linear RMSE"
        note={networkShare === undefined ? "A linear model" : `Network's share: ${percent(networkShare, 0)}`}
      >
        {figure(test("linear_rmse"))}
      </Tile>
      <Tile title="Interval coverage" note={`The aim is ${percent(Number(run.params.coverage), 0)}`}>
        {percent(test("coverage"))}
      </Tile>
      {previewRmse !== undefined && (
        <Tile title="Band coverage" note="Of the layers' previews">
          {percent(test("preview/coverage"))}
        </Tile>
      )}
      {alarms !== undefined && (
        <Tile
          title="Test alarms"
          note={caught === undefined ? "No known episodes" : `${percent(caught, 0)} of episodes caught`}
        >
          {figure(alarms)}
        </Tile>
      )}
    </Tiles>
  );
}

function PorosityHeadlines({ run }: { run: Run }) {
  const test = testMetrics(run);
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

/** A finished run's main test scores, each beside what it must be read against. */
export const Headlines = ({ run }: { run: Run }) =>
  run.kind === "emission" ? <EmissionHeadlines run={run} /> : <PorosityHeadlines run={run} />;

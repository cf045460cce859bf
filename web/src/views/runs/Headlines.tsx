import type { Run } from "../../api/types";
import { agreeing, formatFixed, formatNumber, formatPercent, plural } from "../../logic/format";
import { isLabelFree, metricOf } from "../../logic/runs";
import { isFinite } from "../../logic/scale";
import { Tile, Tiles } from "../ui/Values";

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
        <Tile
          title="Whole-layer RMSE"
          note={`The layer below: ${formatNumber(test("preview/layer_below_rmse"))}`}
        >
          {formatNumber(previewRmse)}
        </Tile>
      )}
      <Tile
        title="Next-section RMSE"
        note={startRmse !== undefined && `At layer starts: ${formatNumber(startRmse)}`}
      >
        {formatNumber(test("rmse"))}
      </Tile>
      <Tile title="Persistence RMSE" note="Repeating the last section">
        {formatNumber(test("persistence_rmse"))}
      </Tile>
      <Tile
        title="Linear RMSE"
        note={
          networkShare === undefined ? "A linear model" : `Network's share: ${formatPercent(networkShare, 0)}`
        }
      >
        {formatNumber(test("linear_rmse"))}
      </Tile>
      <Tile title="Interval coverage" note={`The aim is ${formatPercent(Number(run.params.coverage), 0)}`}>
        {formatPercent(test("coverage"))}
      </Tile>
      {previewRmse !== undefined && (
        <Tile title="Band coverage" note="Of the layers' previews">
          {formatPercent(test("preview/coverage"))}
        </Tile>
      )}
      {alarms !== undefined && (
        <Tile
          title="Test alarms"
          note={caught === undefined ? "No known episodes" : `${formatPercent(caught, 0)} of episodes caught`}
        >
          {formatNumber(alarms)}
        </Tile>
      )}
    </Tiles>
  );
}

/** The rules that need no model, as the metrics name them. Older runs lack `high_layer` and `end_of_pass`. */
const POROSITY_BASELINES = [
  "always_good",
  // A lower layer is more porous.
  "low_layer",
  // A higher layer is more porous.
  "high_layer",
  "low_deviation",
  "end_of_pass",
];

function RankingTiles({ run }: { run: Run }) {
  const test = testMetrics(run);
  const baselines = POROSITY_BASELINES.map((name) => test(`${name}/pr_auc`)).filter(isFinite);
  const low = test("pr_auc_low");
  const high = test("pr_auc_high");
  if (test("pr_auc") === undefined) {
    return (
      <Tile title="Test PR-AUC" note="No test frame is a known pore">
        Not known
      </Tile>
    );
  }
  return (
    <>
      <Tile
        title="Test PR-AUC"
        note={low !== undefined && `${formatFixed(low, 3)} to ${formatFixed(high, 3)} (95%)`}
      >
        {formatFixed(test("pr_auc"), 3)}
      </Tile>
      <Tile title="Best baseline" note="PR-AUC without a model">
        {formatFixed(baselines.length ? Math.max(...baselines) : undefined, 3)}
      </Tile>
    </>
  );
}

/** For a run in which some test frames have no label, or whose model has seen none. */
function LabelUseTiles({ run }: { run: Run }) {
  const test = testMetrics(run);
  const data = (key: string) => metricOf(run.metrics, `data/${key}`);
  const presumedGood = data("presumed_good");
  const unusedLabels = (data("labels") ?? 0) - (data("labels_used") ?? 0);
  const labelsNote = presumedGood
    ? `${plural(presumedGood, "frame")} presumed good`
    : unusedLabels > 0 &&
      `${formatNumber(unusedLabels)} ${agreeing(unusedLabels, "was", "were")} too few to learn from`;
  const unusable = data("unusable_frames") ?? 0;
  const judged = test("judged_frames");
  const pores = (test("pores_found") ?? 0) + (test("pores_missed") ?? 0);
  return (
    <>
      <Tile
        title="Frames"
        note={unusable > 0 && `${formatNumber(unusable)} more ${agreeing(unusable, "was", "were")} unusable`}
      >
        {formatNumber(data("frames"))}
      </Tile>
      <Tile title="Labels used" note={labelsNote}>
        {formatNumber(data("labels_used"))}
      </Tile>
      <Tile title="Share flagged" note={judged !== undefined && `Of ${plural(judged, "test frame")}`}>
        {formatPercent(test("flagged_share"))}
      </Tile>
      {pores > 0 && (
        <Tile title="Known pores flagged" note={`Of ${formatNumber(pores)}; bad or undecidable`}>
          {formatNumber(test("flagged_pores"))}
        </Tile>
      )}
    </>
  );
}

/** These count the verdict "bad", which a label-free model never gives. */
function DecisionTiles({ run }: { run: Run }) {
  const test = testMetrics(run);
  const found = test("pores_found");
  const missed = test("pores_missed");
  const labelled = test("frames");
  return (
    <>
      {found !== undefined && missed !== undefined && (
        <>
          <Tile title="Pores found" note={`Of ${formatNumber(found + missed)}`}>
            {formatNumber(found)}
          </Tile>
          <Tile
            title="False alarms"
            note={labelled !== undefined && `In ${plural(labelled, "labelled test frame")}`}
          >
            {formatNumber(test("false_alarms"))}
          </Tile>
        </>
      )}
      <Tile title="Served threshold" note="Probability of a pore">
        {formatFixed(metricOf(run.metrics, "threshold"), 3)}
      </Tile>
    </>
  );
}

function PorosityHeadlines({ run }: { run: Run }) {
  const test = testMetrics(run);
  const hasUnlabelled = (test("judged_frames") ?? 0) > (test("frames") ?? 0);
  if (isLabelFree(run.metrics)) {
    return (
      <Tiles>
        <LabelUseTiles run={run} />
        <RankingTiles run={run} />
      </Tiles>
    );
  }
  return (
    <>
      <Tiles>
        <RankingTiles run={run} />
        <DecisionTiles run={run} />
      </Tiles>
      {hasUnlabelled && (
        <Tiles>
          <LabelUseTiles run={run} />
        </Tiles>
      )}
    </>
  );
}

/** A finished run's main test scores, each beside what it must be read against. */
export const Headlines = ({ run }: { run: Run }) =>
  run.kind === "emission" ? <EmissionHeadlines run={run} /> : <PorosityHeadlines run={run} />;

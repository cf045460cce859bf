/** Runs the thermal solver, which simulates a melt pool for each frame of a dataset. */
import type { Dataset, Schemas } from "../../api/types";
import { agreeing, formatCount, formatPercent, formatQuantity, plural } from "../../logic/format";
import { useRunSolver } from "../../state/datasets";
import { Form } from "../ui/Form";
import { JobOutcome } from "../ui/Progress";
import { Notice } from "../ui/States";
import { Facts } from "../ui/Values";

const SolverResult = ({ report }: { report: Schemas["SolverReport"] }) => (
  <>
    <Notice tone="ok">
      {plural(report.frames, "frame")} now {agreeing(report.frames, "has", "have")} a simulated melt pool.
    </Notice>
    <Facts
      facts={[
        ["Frames without a layer or time", formatCount(report.unplaced_frames)],
        ["Calibrated absorptivity", formatPercent(report.wall.absorptivity)],
        ["RMSE of the peak, held-out layers", formatQuantity(report.held_out?.rmse_c, "°C")],
        ["RMSE of a constant peak", formatQuantity(report.held_out?.constant_rmse_c, "°C")],
      ]}
    />
  </>
);

export function Solver({ dataset }: { dataset: Dataset }) {
  const solve = useRunSolver(dataset);
  if (solve.data) {
    return (
      <JobOutcome id={solve.data.id}>
        {({ result }) => <SolverResult report={result as Schemas["SolverReport"]} />}
      </JobOutcome>
    );
  }
  return (
    <Form submit="Run the solver" action={solve} onSubmit={() => solve.mutate()}>
      <p>
        The physics losses compare each frame with a simulated melt pool, which{" "}
        {formatCount(dataset.with_simulation)} of {plural(dataset.frames, "frame")}{" "}
        {agreeing(dataset.with_simulation, "has", "have")}. The thermal solver computes them for its default
        Ti-6Al-4V wall.
      </p>
    </Form>
  );
}

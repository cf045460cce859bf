import { Play, Thermometer, Trash2, Upload } from "lucide-react";
import { useParams } from "react-router";
import type { Dataset, Schemas } from "../../api/types";
import { count, percent, plural, quantity } from "../../logic/format";
import { useDataset, useDeleteDataset, useSolve } from "../../state/datasets";
import { useAddress, useGo, useProcess } from "../../state/view";
import { Simulated } from "../ui/Badge";
import { LinkButton } from "../ui/Button";
import { Confirm, DialogButton, Form } from "../ui/Dialog";
import { Facts } from "../ui/Figures";
import { PageHeader } from "../ui/Page";
import { JobOutcome } from "../ui/Progress";
import { Loaded, Notice } from "../ui/States";
import { contentsOf, EmptyDataset } from "./DatasetsPage";
import { EmissionDataset } from "./EmissionDataset";
import { FramesDataset } from "./FramesDataset";

const SolverResult = ({ report }: { report: Schemas["SolverReport"] }) => (
  <>
    <Notice tone="ok">{plural(report.frames, "frame")} now have a simulated melt pool.</Notice>
    <Facts
      facts={[
        ["Frames without a layer or time", count(report.unplaced_frames)],
        ["Calibrated absorptivity", percent(report.wall.absorptivity)],
        ["RMSE of the peak, held-out layers", quantity(report.held_out?.rmse_c, "°C")],
        ["RMSE of a constant peak", quantity(report.held_out?.constant_rmse_c, "°C")],
      ]}
    />
  </>
);

function Solver({ dataset }: { dataset: Dataset }) {
  const solve = useSolve(dataset);
  if (solve.data)
    return (
      <JobOutcome id={solve.data.id}>
        {({ result }) => <SolverResult report={result as Schemas["SolverReport"]} />}
      </JobOutcome>
    );
  return (
    <Form submit="Run the solver" action={solve} onSubmit={() => solve.mutate()}>
      <p>
        The physics losses compare each frame with a simulated melt pool, which{" "}
        {count(dataset.with_simulation)} of {plural(dataset.frames, "frame")} have. The thermal solver
        computes them for its default Ti-6Al-4V wall.
      </p>
    </Form>
  );
}

function Content({ dataset }: { dataset: Dataset }) {
  const { name, kind, simulated, layers, frames } = dataset;
  const [to, go, remove] = [useAddress(), useGo(), useDeleteDataset(dataset)];
  return (
    <>
      <PageHeader
        title={name}
        parent={["datasets"]}
        badges={<Simulated when={simulated} />}
        about={`${contentsOf(dataset)}, in ${plural(layers, "layer")}`}
      >
        <Confirm
          label="Delete the dataset"
          icon={Trash2}
          needs="admin"
          title={`Delete ${name}?`}
          submit="Delete"
          action={remove}
          onDone={() => go(["datasets"])}
        >
          Its {kind === "porosity" ? "frames and labels" : "readings and sections"} are deleted for good.
          Models that learned from it stay.
        </Confirm>
        {kind === "porosity" && (
          <DialogButton text="Solver" icon={Thermometer} needs="train" title="Simulate the melt pools">
            {() => <Solver dataset={dataset} />}
          </DialogButton>
        )}
        <LinkButton to={to(["import"], { dataset: name })} icon={Upload} needs="upload">
          Add files
        </LinkButton>
        <LinkButton to={to(["runs", "new"], { dataset: name })} icon={Play} needs="train" look="primary">
          Train a model
        </LinkButton>
      </PageHeader>
      {kind === "emission" && <EmissionDataset dataset={dataset} />}
      {kind === "porosity" && (frames > 0 ? <FramesDataset dataset={dataset} /> : <EmptyDataset />)}
    </>
  );
}

export function DatasetPage() {
  const dataset = useDataset({ process: useProcess(), name: useParams().name! });
  return (
    <Loaded query={dataset} height={480}>
      {(dataset) => <Content dataset={dataset} />}
    </Loaded>
  );
}

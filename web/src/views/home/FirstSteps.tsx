import { Snippet } from "../ui/Figures";
import { Card } from "../ui/Page";
import { To } from "../ui/To";
import { Step } from "./Step";

export const FirstSteps = ({ hasData }: { hasData: boolean }) => (
  <div className="columns">
    <Card title="From sensor files to a verdict">
      <ol className="steps">
        <Step number={1} state={hasData ? "done" : "active"}>
          <To path={["import"]}>Import a recording</To>
          <span className="muted">Melt-pool frames with their CT labels, or a powder-bed job folder.</span>
        </Step>
        <Step number={2} state={hasData ? "active" : "waiting"}>
          <To path={["runs", "new"]}>Train and promote a model</To>
          <span className="muted">It becomes the champion if it beats the trivial baselines.</span>
        </Step>
        <Step number={3} state="waiting">
          <To path={["monitor"]}>Watch a build</To>
          <span className="muted">Send frames or readings from the machine, and review what is flagged.</span>
        </Step>
      </ol>
    </Card>
    {!hasData && (
      <Card title="No data at hand?">
        <p className="muted">
          Start the server with a simulated wall, a simulated build and two trained models:
        </p>
        <Snippet>meltwatch serve --demo</Snippet>
        <p className="muted">Or write a simulated wall to a folder, and drop that on the import page:</p>
        <Snippet>meltwatch simulate wall wall</Snippet>
      </Card>
    )}
  </div>
);

import { Trash2 } from "lucide-react";
import type { Dataset, RegisteredModel } from "../../api/types";
import { DEMO, demoSteps } from "../../logic/demo";
import { useRecentJobs } from "../../state/jobs";
import { useProcesses, useRemoveDemo } from "../../state/processes";
import { useGo } from "../../state/view";
import { Simulated } from "../ui/Badge";
import { Confirm } from "../ui/Dialog";
import { Card } from "../ui/Page";
import { Progress, WorkProgress } from "../ui/Progress";
import { Problem } from "../ui/States";
import { To } from "../ui/To";
import { FirstSteps } from "./FirstSteps";
import { Step } from "./Step";

export function DemoCard({ datasets, models }: { datasets: Dataset[]; models: RegisteredModel[] }) {
  const [remove, go] = [useRemoveDemo(), useGo()];
  const steps = demoSteps(datasets, models, useRecentJobs(DEMO, true).data ?? []);
  if (useProcesses().data?.every(({ name }) => name !== DEMO)) return <FirstSteps hasData={false} />;
  const removal = (
    <Confirm
      text="Remove the demo"
      icon={Trash2}
      needs="admin"
      title="Remove the demo?"
      submit="Remove"
      action={remove}
      onDone={() => go([""], { process: "default" })}
    >
      This deletes the process demo with its datasets, runs, models and verdicts. Other processes are not
      touched.
    </Confirm>
  );
  const done = steps.filter(({ state }) => state === "done").length;
  return (
    <Card
      title={
        done === steps.length
          ? "The demo is ready"
          : `Setting up the demo: ${done} of ${steps.length} steps done`
      }
      badges={<Simulated when />}
      actions={removal}
    >
      <p className="muted">
        All data in this process is simulated, and its models never answer for another process.
      </p>
      <ol className="steps narrow">
        {steps.map(({ title, state, path, job }, at) => (
          <Step key={title} number={at + 1} state={state}>
            {state === "done" ? <To path={path}>{title}</To> : title}
            {state === "active" && (job ? <WorkProgress work={job} /> : <Progress label="Preparing" />)}
            {state === "failed" && <Problem error={job?.error ?? new Error("Its job was cancelled.")} />}
          </Step>
        ))}
      </ol>
    </Card>
  );
}

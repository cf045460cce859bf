import { DEMO } from "../../logic/demo";
import { useProcesses } from "../../state/processes";
import { useAddress, useViewState } from "../../state/view";
import { NewProcessButton } from "../admin/NewProcess";
import { Button, LinkButton } from "../ui/Button";
import { Card } from "../ui/Page";

/** Replaces the import form in the demo process, which would refuse real data only after the upload. */
export function LeaveDemo() {
  const to = useAddress();
  const view = useViewState();
  const others = useProcesses().data?.filter(({ name }) => name !== DEMO) ?? [];
  return (
    <Card title="Your data needs a process of its own">
      <p>
        The process {DEMO} takes only simulated data, and is removed with the demo. A process is one machine,
        material and sensor. Create one for your files, or choose one that exists.
      </p>
      <div className="row">
        <NewProcessButton variant="primary" opens={["import"]} />
        {others.map(({ name }) => (
          <LinkButton key={name} to={to(["import"], { process: name })}>
            Import into {name}
          </LinkButton>
        ))}
        <Button variant="quiet" onClick={() => view.set({ simulated: true }, { push: true })}>
          My files are simulated
        </Button>
      </div>
    </Card>
  );
}

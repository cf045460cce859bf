import { useView } from "../../state/view";
import { Card, PageHeader } from "../ui/Page";
import { JobOutcome } from "../ui/Progress";
import { ImportForm } from "./ImportForm";
import { ImportReport } from "./ImportReport";

export function ImportPage() {
  const view = useView();
  const [job, dataset] = [view.text("job"), view.text("dataset")];
  return (
    <div className="stack narrow">
      <PageHeader
        title="Import data"
        parent={["datasets"]}
        about="An import stores everything or nothing, and the same file twice adds nothing."
      />
      {job && (
        <Card title={dataset ? `Import into ${dataset}` : "Import"}>
          <JobOutcome id={job}>{(job) => <ImportReport job={job} dataset={dataset} />}</JobOutcome>
        </Card>
      )}
      <ImportForm job={job} />
    </div>
  );
}

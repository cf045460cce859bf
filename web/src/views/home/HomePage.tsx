import { Play, Upload } from "lucide-react";
import type { Dataset, Job } from "../../api/types";
import { DEMO } from "../../logic/demo";
import { capitalised } from "../../logic/format";
import { isActive } from "../../logic/runs";
import { POLL_MS } from "../../state/cache";
import { useDatasets } from "../../state/datasets";
import { useRecentJobs } from "../../state/jobs";
import { useModels } from "../../state/models";
import { useRuns } from "../../state/runs";
import { useAddress, useProcess } from "../../state/view";
import { RunList } from "../runs/RunList";
import { StatusBadge } from "../ui/Badge";
import { LinkButton } from "../ui/Button";
import { Time } from "../ui/Figures";
import { Card, PageHeader } from "../ui/Page";
import { WorkProgress } from "../ui/Progress";
import { Empty, Loaded } from "../ui/States";
import { Table } from "../ui/Table";
import { To } from "../ui/To";
import { DemoCard } from "./DemoCard";
import { FirstSteps } from "./FirstSteps";
import { Summary } from "./Summary";

function JobLink({ job: { id, kind, run_id } }: { job: Job }) {
  const title = capitalised(kind.replaceAll("_", " "));
  if (run_id) return <To path={["runs", run_id]}>{title}</To>;
  if (kind === "study") return <To path={["studies", id]}>{title}</To>;
  if (!kind.startsWith("import_")) return title;
  return (
    <To path={["import"]} view={{ job: id }}>
      {title}
    </To>
  );
}

function Activity({ process }: { process: string }) {
  const [runs, jobs] = [useRuns({ process, limit: 8 }), useRecentJobs(process)];
  return (
    <div className="split">
      <Card title="Latest runs" actions={<To path={["runs"]}>All runs</To>}>
        <Loaded query={runs}>
          {(runs) =>
            runs.length ? (
              <RunList runs={runs} />
            ) : (
              <Empty title="No runs yet">Start one to train a model on a dataset.</Empty>
            )
          }
        </Loaded>
      </Card>
      <Card title="Latest jobs">
        <Loaded query={jobs}>
          {(jobs) =>
            jobs.length === 0 ? (
              <Empty title="No jobs yet">Imports, runs and studies show here.</Empty>
            ) : (
              <Table
                label="Jobs"
                rows={jobs}
                columns={[
                  { title: "Job", cell: (job) => <JobLink job={job} /> },
                  { title: "Status", cell: ({ status }) => <StatusBadge of={status} /> },
                  {
                    title: "Ended",
                    cell: (job) =>
                      isActive(job.status) ? <WorkProgress work={job} /> : <Time at={job.ended_at} />,
                  },
                ]}
              />
            )
          }
        </Loaded>
      </Card>
    </div>
  );
}

export function HomePage() {
  const [process, to] = [useProcess(), useAddress()];
  const isDemo = process === DEMO;
  const pollMs = isDemo ? POLL_MS : undefined;
  const [datasets, models] = [useDatasets(process, pollMs), useModels(process, pollMs)];
  const hasChampion = models.data?.some(({ aliases }) => "champion" in aliases) ?? true;
  const page = (datasets: Dataset[]) => (
    <>
      {isDemo && <DemoCard datasets={datasets} models={models.data ?? []} />}
      {!isDemo && !hasChampion && <FirstSteps hasData={datasets.length > 0} />}
      {datasets.length > 0 && <Summary datasets={datasets} models={models.data ?? []} />}
      {datasets.length > 0 && <Activity process={process} />}
    </>
  );
  return (
    <>
      <PageHeader title="Overview" about={`The datasets, models and work of the process ${process}.`}>
        <LinkButton to={to(["import"])} icon={Upload} needs="upload">
          Import data
        </LinkButton>
        <LinkButton to={to(["runs", "new"])} icon={Play} needs="train" look="primary">
          New run
        </LinkButton>
      </PageHeader>
      <Loaded query={datasets}>{page}</Loaded>
    </>
  );
}

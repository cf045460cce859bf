import { useParams } from "react-router";
import type { Run } from "../../api/types";
import { capitalised, moment } from "../../logic/format";
import { isActive } from "../../logic/runs";
import { useReport } from "../../state/artifacts";
import { useJob } from "../../state/jobs";
import { useRun } from "../../state/runs";
import { useAddress, useView } from "../../state/view";
import { Simulated, StatusBadge } from "../ui/Badge";
import { Card, PageHeader, Tabs } from "../ui/Page";
import { WorkProgress } from "../ui/Progress";
import { ResultTable } from "../ui/ResultTable";
import { Loaded, Notice, Problem } from "../ui/States";
import { Artifacts } from "./Artifacts";
import { durationOf } from "./columns";
import { Curves } from "./Curves";
import { EmissionResults } from "./EmissionResults";
import { Headlines } from "./Headlines";
import { AliasesOf, Lineage } from "./Lineage";
import { PorosityResults } from "./PorosityResults";
import { RunActions } from "./RunActions";
import { Configuration, Metrics } from "./RunDetails";

const TABS = ["results", "configuration", "metrics", "artifacts"] as const;

const Report = ({ run }: { run: Run }) => (
  <Loaded query={useReport(run.id)}>
    {({ tables }) => tables.map((table) => <ResultTable key={table.name} table={table} />)}
  </Loaded>
);

/** Why a run that asked for promotion did not get it. */
function Refusal({ run }: { run: Run }) {
  const refusal = useJob(run.job_id).data?.result?.refusal;
  return typeof refusal === "string" && <Notice tone="warn">It was not promoted: {refusal}</Notice>;
}

function Results({ run }: { run: Run }) {
  const isEvaluated = run.status === "finished" && !!run.kind;
  return (
    <>
      {isEvaluated && <Refusal run={run} />}
      {isEvaluated && <Headlines run={run} />}
      {isEvaluated &&
        (run.kind === "porosity" ? <PorosityResults run={run} /> : <EmissionResults run={run} />)}
      <Curves runs={[run]} />
      {isEvaluated && <Report run={run} />}
      <Card title="Lineage">
        <Lineage run={run} />
      </Card>
    </>
  );
}

function Content({ run }: { run: Run }) {
  const [view, to] = [useView(), useAddress()];
  const tab = view.choice("tab", TABS) ?? "results";
  const Tab = { results: Results, configuration: Configuration, metrics: Metrics, artifacts: Artifacts }[tab];
  const origin = run.kind ? `${capitalised(run.kind)} run` : "Logged by a client";
  return (
    <>
      <PageHeader
        title={run.name || run.id}
        parent={["runs"]}
        about={`${origin}, started ${moment(run.start_time)}${run.end_time ? `, took ${durationOf(run)}` : ""}`}
        badges={
          <>
            <StatusBadge of={run.status} />
            {run.model && run.model_version != null && (
              <AliasesOf model={run.model} version={run.model_version} />
            )}
            <Simulated when={run.simulated} />
          </>
        }
      >
        <RunActions run={run} />
      </PageHeader>
      <Tabs
        label="Views of the run"
        tabs={TABS.map((one) => ({
          title: capitalised(one),
          to: to(["runs", run.id], { tab: one }),
          isCurrent: one === tab,
        }))}
      />
      {isActive(run.status) && run.job_id && (
        <Card>
          <WorkProgress work={run} />
        </Card>
      )}
      {run.status === "failed" && <Problem error={run.error} />}
      <Tab run={run} />
    </>
  );
}

export const RunPage = () => (
  <Loaded query={useRun(useParams().id)} height={480}>
    {(run) => <Content run={run} />}
  </Loaded>
);

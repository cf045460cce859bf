import { ChartSpline, CircleStop } from "lucide-react";
import { useParams } from "react-router";
import type { Schemas } from "../../api/types";
import { urlOf } from "../../api/urls";
import { DESIGNS, studyTitle } from "../../logic/designs";
import { agreeing, formatCount, formatTime, plural } from "../../logic/format";
import { isActive } from "../../logic/runs";
import { settingText } from "../../logic/settings";
import { hasBest } from "../../logic/tables";
import { useRuns } from "../../state/runs";
import { useCancelStudy, useStudy } from "../../state/studies";
import { useAddress } from "../../state/view";
import { RunList } from "../runs/RunList";
import { SimulatedBadge, StatusBadge } from "../ui/Badge";
import { LinkButton } from "../ui/Button";
import { ConfirmButton } from "../ui/ConfirmButton";
import { Download } from "../ui/Download";
import { Card, PageHeader } from "../ui/Page";
import { Progress } from "../ui/Progress";
import { ResultTable } from "../ui/ResultTable";
import { ErrorNotice, Loaded, Notice } from "../ui/States";
import { type Fact, Facts } from "../ui/Values";

type Study = Schemas["Study"];

const FORMATS = [
  { format: "csv", title: "CSV", extension: "csv" },
  { format: "markdown", title: "Markdown", extension: "md" },
  { format: "latex", title: "LaTeX", extension: "tex" },
  { format: "json", title: "JSON", extension: "json" },
] as const;

const Downloads = ({ id, table }: { id: string; table: string }) =>
  FORMATS.map(({ format, title, extension }) => (
    <Download
      key={format}
      href={urlOf("get", "/api/v1/studies/{id}/tables/{table}", { path: { id, table }, query: { format } })}
      name={`table-${table}.${extension}`}
      label={`Download as ${title}`}
    >
      {title}
    </Download>
  ));

const StudyProgress = ({ study: { id, runs, ended_runs } }: { study: Study }) => (
  <Card title="Progress">
    <Progress
      label={`${formatCount(ended_runs)} of the ${plural(runs, "run")} queued so far ${agreeing(ended_runs, "has", "have")} ended`}
      share={runs ? ended_runs / runs : undefined}
    />
    <Loaded query={useRuns({ study_id: id, filter: "status != 'scheduled'", limit: 10 }, true)}>
      {(runs) => runs.length > 0 && <RunList runs={runs} />}
    </Loaded>
  </Card>
);

function Content({ study }: { study: Study }) {
  const { id, request, status, tables } = study;
  const to = useAddress();
  const cancel = useCancelStudy(id);
  // The rows of a correction are shapes, which do not compete.
  const marksBest = request.name !== "correction";
  const tableHint =
    marksBest && tables.some(hasBest)
      ? " In a column with an arrow, the best value is marked, unless all are equal."
      : "";
  const runsAddress = request.runs?.length
    ? to(["runs", "compare"], { run: request.runs })
    : to(["runs"], { study: id });
  const pairs = (prefix: string, map: object = {}) =>
    Object.entries(map).map(([key, value]): Fact => [prefix + key, settingText(value) || "none"]);
  return (
    <>
      <PageHeader
        title={studyTitle(request)}
        parent={["studies"]}
        description={`Started ${formatTime(study.created_at)}.${tableHint}`}
        badges={
          <>
            <StatusBadge of={status} />
            <SimulatedBadge when={study.simulated} />
          </>
        }
      >
        <LinkButton to={runsAddress} icon={ChartSpline}>
          Its runs
        </LinkButton>
        {isActive(status) && (
          <ConfirmButton
            text="Cancel"
            icon={CircleStop}
            permission="train"
            title="Cancel this study?"
            submit="Cancel the study"
            action={cancel}
          >
            Its unfinished runs are cancelled too, and it cannot be resumed.
          </ConfirmButton>
        )}
      </PageHeader>
      {isActive(status) && <StudyProgress study={study} />}
      {status === "failed" && <ErrorNotice error={study.error} />}
      {status === "killed" && <Notice tone="warn">The study was cancelled before it made its tables.</Notice>}
      {tables.map((table) => (
        <ResultTable
          key={table.name}
          table={table}
          marksBest={marksBest}
          listsRuns={request.name === "sweep" || request.name === "comparison"}
          actions={<Downloads id={id} table={table.name} />}
        />
      ))}
      <Card title="Request">
        <Facts
          facts={[
            ["Design", DESIGNS[request.name].title],
            ["Datasets", request.datasets?.join(", ") || undefined],
            ["Only the tables", request.tables?.join(", ") || undefined],
            ["Seeds", request.seeds],
            ["Draws", request.samples],
            ...pairs("Grid of ", request.grid),
            ...pairs("Drawn ", request.random),
            ...pairs("", request.config),
          ]}
        />
      </Card>
    </>
  );
}

export const StudyPage = () => (
  <Loaded query={useStudy(useParams().id!)} height={400}>
    {(study) => <Content study={study} />}
  </Loaded>
);

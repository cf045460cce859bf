import type { PartResult } from "../../api/types";
import { urlOf } from "../../api/urls";
import { ABSENT, count, percent } from "../../logic/format";
import { useParts } from "../../state/parts";
import { useProcess, useView } from "../../state/view";
import { EvaluationBadge, Simulated } from "../ui/Badge";
import { Search } from "../ui/Fields";
import { Time } from "../ui/Figures";
import { Card } from "../ui/Page";
import { Empty, PagedList } from "../ui/States";
import { type Column, Table } from "../ui/Table";
import { To } from "../ui/To";
import { Exports } from "../ui/Exports";
import { MonitorHeader } from "./MonitorHeader";

const counted = (title: string, key: keyof PartResult["counts"]): Column<PartResult> => ({
  title,
  kind: "number",
  cell: ({ counts }) => count(counts[key]),
});

export const PartTable = ({ parts }: { parts: PartResult[] }) => (
  <Table
    label="Parts"
    rows={parts}
    rowKey={({ id }) => id}
    columns={[
      {
        title: "Report",
        cell: ({ process, job, part, simulated }) => (
          <div className="row">
            <To path={["monitor", "parts", part]} view={{ process, job }}>
              Part {part}
            </To>
            <Simulated when={simulated} />
          </div>
        ),
      },
      {
        title: "Job",
        cell: ({ process, job }) =>
          job ? (
            <To path={["monitor"]} view={{ process, job }}>
              {job}
            </To>
          ) : (
            ABSENT
          ),
      },
      { title: "Machine", cell: ({ machine }) => machine ?? ABSENT },
      { title: "Result", cell: ({ evaluation }) => <EvaluationBadge of={evaluation} /> },
      counted("Frames", "frames"),
      counted("Bad", "bad"),
      counted("Undecidable", "undecidable"),
      counted("Layers", "layers"),
      { title: "Monitored", kind: "number", cell: ({ monitored_share }) => percent(monitored_share, 0) },
      counted("Alarms", "alarms"),
      { title: "Closed", kind: "number", cell: ({ closed_at }) => <Time at={closed_at} /> },
    ]}
  />
);

export function PartsPage() {
  const view = useView();
  const filter = { process: useProcess(), search: view.text("search") };
  const empty = (
    <Empty title={filter.search ? "No part matches" : "No parts yet"}>
      A part gets its quality report with its first frame or live layer. Send frames with the parameters job
      and part.
    </Empty>
  );
  return (
    <>
      <MonitorHeader>
        <Exports
          what="parts"
          url={(format) => urlOf("get", "/api/v1/exports/parts", { query: { ...filter, format } })}
        />
      </MonitorHeader>
      <div className="row">
        <Search
          label="Job, part or machine"
          value={filter.search ?? ""}
          onChange={(search) => view.set({ search })}
        />
      </div>
      <Card>
        <PagedList query={useParts(filter)} empty={empty}>
          {(parts) => <PartTable parts={parts} />}
        </PagedList>
      </Card>
    </>
  );
}

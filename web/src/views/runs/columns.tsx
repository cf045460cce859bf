/** The columns of the runs table. A column's id is its field, as filters and orders spell it. */
import type { ColumnDef } from "@tanstack/react-table";
import type { ReactNode } from "react";
import type { Run } from "../../api/types";
import { ABSENT, duration, score, secondsBetween } from "../../logic/format";
import { valueOf } from "../../logic/runs";
import { parseField } from "../../logic/search";
import { useExperiments } from "../../state/runs";
import { Simulated, StatusBadge } from "../ui/Badge";
import { Time } from "../ui/Figures";
import { To } from "../ui/To";

interface Attribute {
  title: string;
  size: number;
  cell: (run: Run) => ReactNode;
  /** Whether the service can order by it. */
  sorts?: boolean;
  isNumber?: boolean;
}

export const RunLink = ({ run }: { run: Pick<Run, "id" | "name" | "process"> }) => (
  <To path={["runs", run.id]} view={{ process: run.process }} className="clipped" title={run.name}>
    {run.name || run.id}
  </To>
);

export const ExperimentName = ({ id }: { id: number }) =>
  useExperiments().data?.find((one) => one.id === id)?.name ?? id;

export const durationOf = ({ start_time, end_time }: Run) =>
  end_time ? duration(secondsBetween(start_time, end_time)) : ABSENT;

export const ATTRIBUTES = new Map<string, Attribute>([
  ["status", { title: "Status", size: 108, sorts: true, cell: ({ status }) => <StatusBadge of={status} /> }],
  ["process", { title: "Process", size: 84, cell: ({ process }) => process ?? ABSENT }],
  ["kind", { title: "Kind", size: 90, cell: ({ kind }) => kind ?? ABSENT }],
  [
    "experiment",
    { title: "Experiment", size: 140, cell: (run) => <ExperimentName id={run.experiment_id} /> },
  ],
  [
    "start_time",
    { title: "Started", size: 164, sorts: true, cell: ({ start_time }) => <Time at={start_time} /> },
  ],
  ["end_time", { title: "Ended", size: 164, sorts: true, cell: ({ end_time }) => <Time at={end_time} /> }],
  ["duration", { title: "Duration", size: 96, isNumber: true, cell: durationOf }],
  [
    "model",
    {
      title: "Model version",
      size: 170,
      cell: ({ model, model_version }) => (model ? `${model}/${model_version}` : ABSENT),
    },
  ],
]);

function attributeOf(field: string): Attribute {
  const { family, key } = parseField(field);
  const isNumber = family === "metrics";
  const cell = (run: Run) => (isNumber ? score(valueOf(run, field)) : (valueOf(run, field) ?? ABSENT));
  return (
    ATTRIBUTES.get(field) ?? {
      title: key,
      size: Math.min(280, Math.max(92, 40 + 6 * key.length)),
      sorts: !!family,
      isNumber,
      cell,
    }
  );
}

export const isNumeric = (field: string) => attributeOf(field).isNumber;

const NAME: Attribute = {
  title: "Name",
  size: 360,
  sorts: true,
  cell: (run) => (
    <>
      <RunLink run={run} />
      <Simulated when={run.simulated} />
    </>
  ),
};

export const columnsOf = (fields: string[]): ColumnDef<Run>[] =>
  [...new Set(["name", ...fields])].map((id) => {
    const { title, size, sorts = false, isNumber, cell } = id === "name" ? NAME : attributeOf(id);
    return {
      id,
      size,
      header: title,
      accessorFn: (run) => run,
      enableSorting: sorts,
      sortDescFirst: isNumber || id.endsWith("_time"),
      cell: ({ row }) => cell(row.original),
    };
  });

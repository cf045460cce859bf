/** The columns of the runs table. A column's id is the field's name in filters and sort orders. */
import type { ColumnDef } from "@tanstack/react-table";
import type { ReactNode } from "react";
import type { Run } from "../../api/types";
import { ABSENT } from "../../logic/format";
import { durationOf, formatField } from "../../logic/runs";
import { clamp } from "../../logic/scale";
import { parseField } from "../../logic/search";
import { SimulatedBadge, StatusBadge } from "../ui/Badge";
import { Time } from "../ui/Values";
import { ExperimentName } from "./ExperimentName";
import { RunLink } from "./RunLink";

interface Attribute {
  title: string;
  /** The width in pixels. */
  size: number;
  cell: (run: Run) => ReactNode;
  /** Whether the service can order by it. */
  isSortable?: boolean;
  isNumber?: boolean;
}

export const ATTRIBUTES = new Map<string, Attribute>([
  [
    "status",
    { title: "Status", size: 108, isSortable: true, cell: ({ status }) => <StatusBadge of={status} /> },
  ],
  ["process", { title: "Process", size: 84, cell: ({ process }) => process ?? ABSENT }],
  ["kind", { title: "Kind", size: 90, cell: ({ kind }) => kind ?? ABSENT }],
  [
    "experiment",
    { title: "Experiment", size: 140, cell: (run) => <ExperimentName id={run.experiment_id} /> },
  ],
  [
    "start_time",
    { title: "Started", size: 164, isSortable: true, cell: ({ start_time }) => <Time at={start_time} /> },
  ],
  [
    "end_time",
    { title: "Ended", size: 164, isSortable: true, cell: ({ end_time }) => <Time at={end_time} /> },
  ],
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

/** The column for any field: one of `ATTRIBUTES`, or else a metric, a parameter or a tag. */
function attributeOf(field: string): Attribute {
  const builtIn = ATTRIBUTES.get(field);
  if (builtIn) return builtIn;

  const { family, key } = parseField(field);
  return {
    title: key,
    // Room for the title at about 6 pixels a character, within limits.
    size: clamp(40 + 6 * key.length, 92, 280),
    isSortable: family !== undefined,
    isNumber: family === "metrics",
    cell: (run) => formatField(run, field),
  };
}

export const isNumeric = (field: string) => attributeOf(field).isNumber;

const NAME: Attribute = {
  title: "Name",
  size: 360,
  isSortable: true,
  cell: (run) => (
    <>
      <RunLink run={run} />
      <SimulatedBadge when={run.simulated} />
    </>
  ),
};

export const columnsOf = (fields: string[]): ColumnDef<Run>[] =>
  [...new Set(["name", ...fields])].map((id) => {
    const { title, size, isSortable = false, isNumber, cell } = id === "name" ? NAME : attributeOf(id);
    return {
      id,
      size,
      header: title,
      accessorFn: (run) => run,
      enableSorting: isSortable,
      sortDescFirst: isNumber || id.endsWith("_time"),
      cell: ({ row }) => cell(row.original),
    };
  });

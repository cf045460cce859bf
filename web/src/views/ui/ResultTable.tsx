import type { ReactNode } from "react";
import type { ResultTable as Data } from "../../api/types";
import { plural } from "../../logic/format";
import { bestRows, cellText } from "../../logic/tables";
import { Simulated } from "./Badge";
import { Card } from "./Page";
import { type Column, Table } from "./Table";
import { To } from "./To";

type Row = Data["rows"][number];

const ARROWS = { lower: "\u00a0↓", higher: "\u00a0↑" };

const RowRuns = ({ runs }: Row) =>
  runs.length === 1 ? (
    <To path={["runs", runs[0]!]}>Run</To>
  ) : (
    runs.length > 1 && (
      <To path={["runs", "compare"]} view={{ run: runs }}>
        {plural(runs.length, "run")}
      </To>
    )
  );

interface Props {
  table: Data;
  /** Only for rows that compete. Those of a run's report may be scored on different frames. */
  marksBest?: boolean;
  actions?: ReactNode;
}

/** A table that the service made. */
export function ResultTable({ table, marksBest, actions }: Props) {
  const best = marksBest ? bestRows(table) : [];
  const columns = table.columns.map((column, place): Column<Row> => ({
    title: column.title + (column.better ? ARROWS[column.better] : ""),
    kind:
      column.decimals != null || table.rows.some(({ cells }) => typeof cells[place] === "number")
        ? "number"
        : undefined,
    cell: ({ cells }, row) =>
      best[place]?.has(row) ? (
        <strong className="best">
          {cellText(cells[place], column)}
          <span className="unseen"> (best)</span>
        </strong>
      ) : (
        cellText(cells[place], column)
      ),
  }));
  const hasRuns = table.rows.some(({ runs }) => runs.length > 0);
  return (
    <Card title={table.title} badges={<Simulated when={table.simulated} />} actions={actions}>
      <Table<Row>
        label={`Table: ${table.title}`}
        rows={table.rows}
        columns={[
          ...columns,
          hasRuns && { title: "Runs", kind: "actions", cell: (row) => <RowRuns {...row} /> },
        ]}
      />
      {table.notes.length > 0 && (
        <div className="note">
          {table.notes.map((note) => (
            <p key={note}>{note}</p>
          ))}
        </div>
      )}
    </Card>
  );
}

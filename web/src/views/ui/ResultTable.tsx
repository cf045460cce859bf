import type { ReactNode } from "react";
import type { ResultColumn, ResultTable as Data } from "../../api/types";
import { plural } from "../../logic/format";
import { bestRows, cellText, needsWrapping } from "../../logic/tables";
import { AppLink } from "./AppLink";
import { SimulatedBadge } from "./Badge";
import { ShowAllRows, useFirstRows } from "./FirstRows";
import { Card } from "./Page";
import { type Column, Table } from "./Table";

/** `position` is its index among all rows, of which only some may be shown. */
type Row = Data["rows"][number] & { position: number };

const ARROWS = { lower: "\u00a0↓", higher: "\u00a0↑" };

const ROW_NUMBER: Column<Row> = {
  title: "Row",
  cell: ({ position }) => <span className="muted">{position + 1}</span>,
};

function RowRuns({ runs }: Row) {
  if (runs.length === 0) return null;
  if (runs.length === 1) return <AppLink path={["runs", runs[0]!]}>Run</AppLink>;
  return (
    <AppLink path={["runs", "compare"]} view={{ run: runs }}>
      {plural(runs.length, "run")}
    </AppLink>
  );
}

export const BestValue = ({ text }: { text: string }) => (
  <strong className="best">
    {text}
    <span className="visually-hidden"> (best)</span>
  </strong>
);

function kindOf(column: ResultColumn, cells: unknown[]): Column<Row>["kind"] {
  if (column.decimals != null || cells.some((cell) => typeof cell === "number")) return "number";
  return cells.some(needsWrapping) ? "prose" : undefined;
}

interface Props {
  table: Data;
  /** Only for rows that compete. Those of a run's report may be scored on different frames. */
  marksBest?: boolean;
  /** The rows are runs to choose from. They get the numbers that the notes cite, and a score stays in view. */
  listsRuns?: boolean;
  actions?: ReactNode;
}

/** A table that the service made. */
export function ResultTable({ table, marksBest, listsRuns, actions }: Props) {
  const best = marksBest ? bestRows(table) : [];
  const allRows = table.rows.map((row, position): Row => ({ ...row, position }));
  const rows = useFirstRows(allRows, ({ position }) => best.some((winners) => winners.has(position)));
  const firstScore = table.columns.findIndex(({ decimals }) => decimals != null);
  const columns = table.columns.map((column, index): Column<Row> => {
    return {
      title: column.title + (column.better ? ARROWS[column.better] : ""),
      kind: kindOf(
        column,
        table.rows.map(({ cells }) => cells[index]),
      ),
      staysInView: listsRuns && index === firstScore,
      cell: ({ cells, position }) => {
        const text = cellText(cells[index], column);
        if (best[index]?.has(position)) return <BestValue text={text} />;
        return needsWrapping(text) ? (
          <span className="remark" title={text}>
            {text}
          </span>
        ) : (
          text
        );
      },
    };
  });
  const hasRuns = table.rows.some(({ runs }) => runs.length > 0);
  return (
    <Card title={table.title} badges={<SimulatedBadge when={table.simulated} />} actions={actions}>
      <Table<Row>
        label={`Table: ${table.title}`}
        rows={rows.shown}
        columns={[
          !!listsRuns && ROW_NUMBER,
          ...columns,
          hasRuns && { title: "Runs", kind: "actions", cell: (row) => <RowRuns {...row} /> },
        ]}
      />
      <ShowAllRows {...rows} />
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

import type { ResultColumn, ResultTable } from "../api/types";
import { ABSENT, fixed } from "./format";
import { isFinite, rangeOf } from "./scale";

type Cell = ResultTable["rows"][number]["cells"][number];

export function cellText(cell: Cell | undefined, column: ResultColumn): string {
  if (cell == null) return ABSENT;
  return typeof cell === "number" && column.decimals != null ? fixed(cell, column.decimals) : String(cell);
}

/**
 * For each column, the rows that hold its best value. Values that read the same are equally good, and a
 * column in which all read the same has no best.
 */
export function bestRows({ columns, rows }: Pick<ResultTable, "columns" | "rows">): Set<number>[] {
  return columns.map((column, place) => {
    const figures = rows.flatMap(({ cells }, row) => {
      const value = cells[place];
      return isFinite(value) ? [{ row, value }] : [];
    });
    const [low, high] = rangeOf(figures.map(({ value }) => value));
    const best = cellText(column.better === "lower" ? low : high, column);
    const winners = figures.filter(({ value }) => cellText(value, column) === best);
    return new Set(column.better && winners.length < figures.length ? winners.map(({ row }) => row) : []);
  });
}

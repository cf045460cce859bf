import {
  flexRender,
  functionalUpdate,
  getCoreRowModel,
  type Header,
  type Row,
  useReactTable,
} from "@tanstack/react-table";
import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown, ArrowUp, ChevronDown, ChevronRight } from "lucide-react";
import { useEffect, useMemo, useRef } from "react";
import type { Run, RunGroup } from "../../api/types";
import { plural } from "../../logic/format";
import { groupKey, type RunsView } from "../../state/runsView";
import { useView } from "../../state/view";
import { toggled } from "../ui/Fields";
import { columnsOf, isNumeric } from "./columns";

const ROW_HEIGHT = 36;
const NO_RUNS: Run[] = [];

/** `more` stands where the next page will go, and fetches it when it comes into view. */
type Line = { row: Row<Run> } | { group: RunGroup } | "more";

const classOf = (id: string) => (id === "name" ? "pinned" : isNumeric(id) ? "number" : undefined);

function Heading({ header: { column } }: { header: Header<Run, unknown> }) {
  const order = column.getIsSorted();
  const title = <span className="clipped">{String(column.columnDef.header)}</span>;
  return (
    <th
      scope="col"
      className={classOf(column.id)}
      style={{ width: column.getSize() }}
      title={column.id}
      aria-sort={order ? `${order}ending` : undefined}
    >
      {column.getCanSort() ? (
        <button type="button" onClick={() => column.toggleSorting()}>
          {title}
          {order && (order === "asc" ? <ArrowUp aria-hidden /> : <ArrowDown aria-hidden />)}
        </button>
      ) : (
        title
      )}
    </th>
  );
}

/** Only the rows in view exist. The service filters, orders and groups, and pages follow by cursor. */
export function RunsTable({
  state: { runs, groups, group, open, sort, listKey, columns },
}: {
  state: RunsView;
}) {
  const view = useView();
  const selected = view.list("run") ?? [];
  const fieldList = JSON.stringify(columns);
  const sorting = sort ? [{ id: sort.replace(/^-/, ""), desc: sort.startsWith("-") }] : [];
  const table = useReactTable({
    data: runs.data ?? NO_RUNS,
    columns: useMemo(() => columnsOf(JSON.parse(fieldList) as string[]), [fieldList]),
    getRowId: ({ id }) => id,
    getCoreRowModel: getCoreRowModel(),
    manualSorting: true,
    autoResetAll: false,
    state: { sorting },
    onSortingChange: (update) => {
      const [next] = functionalUpdate(update, sorting);
      view.set({ sort: next && (next.desc ? "-" : "") + next.id });
    },
  });

  // The last answer stays on view until the next has come, but not under another group's heading.
  const isWaiting = runs.isPending || (!!group && runs.isPlaceholderData);
  const page: Line[] = isWaiting ? [] : table.getRowModel().rows.map((row) => ({ row }));
  if (runs.hasNextPage || isWaiting) page.push("more");
  const lines = group
    ? (groups.data ?? []).flatMap((group): Line[] => [{ group }, ...(group === open ? page : [])])
    : page;

  const scroller = useRef<HTMLDivElement>(null);
  const virtual = useVirtualizer({
    count: lines.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 12,
    useFlushSync: false,
  });
  const shown = virtual.getVirtualItems();
  const wantsMore = shown.some(({ index }) => lines[index] === "more") && !runs.isFetching && !runs.isError;
  const { fetchNextPage } = runs;
  useEffect(() => {
    if (wantsMore) void fetchNextPage();
  }, [wantsMore, fetchNextPage]);

  useEffect(() => {
    scroller.current?.scrollTo({ top: 0 });
  }, [listKey]);

  const span = table.getAllColumns().length;
  const render = (line: Line, index: number) => {
    const place = { "aria-rowindex": index + 2 };
    if (line === "more") {
      return (
        <tr key="more" {...place}>
          <td colSpan={span} className="muted">
            Loading…
          </td>
        </tr>
      );
    }
    if ("group" in line) {
      const [key, isOpen] = [groupKey(line.group.value), line.group === open];
      return (
        <tr key={key} className="group" {...place}>
          <td colSpan={span}>
            <button type="button" aria-expanded={isOpen} onClick={() => view.set({ open: !isOpen && key })}>
              {isOpen ? <ChevronDown aria-hidden /> : <ChevronRight aria-hidden />}
              <span className="muted">{group}</span>{" "}
              <strong className="clipped">{line.group.value ?? "(not set)"}</strong>{" "}
              <span className="muted">{plural(line.group.runs, "run")}</span>
            </button>
          </td>
        </tr>
      );
    }
    const { id, name } = line.row.original;
    return (
      <tr key={id} {...place} aria-current={selected.includes(id)}>
        {line.row.getVisibleCells().map((cell) => {
          const content = flexRender(cell.column.columnDef.cell, cell.getContext());
          return (
            <td key={cell.id} className={classOf(cell.column.id)}>
              {cell.column.id === "name" ? (
                <div className="row">
                  <input
                    type="checkbox"
                    aria-label={`Select ${name}`}
                    checked={selected.includes(id)}
                    onChange={() => view.set({ run: toggled(selected, id) })}
                  />
                  {content}
                </div>
              ) : (
                content
              )}
            </td>
          );
        })}
      </tr>
    );
  };
  const [above, below] = [shown[0]?.start ?? 0, virtual.getTotalSize() - (shown.at(-1)?.end ?? 0)];
  return (
    <div className="card">
      <div ref={scroller} className="scroll" tabIndex={0} role="group" aria-label="Runs">
        <table
          className="table runs"
          aria-rowcount={runs.hasNextPage ? -1 : lines.length + 1}
          style={{ minWidth: table.getTotalSize(), marginBottom: below }}
        >
          <thead>
            <tr aria-rowindex={1}>
              {table.getFlatHeaders().map((header) => (
                <Heading key={header.id} header={header} />
              ))}
            </tr>
          </thead>
          <tbody aria-busy={runs.isPlaceholderData && !group}>
            <tr aria-hidden style={{ height: above }} />
            {shown.map(({ index }) => render(lines[index]!, index))}
          </tbody>
        </table>
      </div>
    </div>
  );
}

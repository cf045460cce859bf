import { useQueries } from "@tanstack/react-query";
import { Columns3, X } from "lucide-react";
import { useState } from "react";
import type { Run } from "../../api/types";
import { strokeOf } from "../../logic/colour";
import { plural } from "../../logic/format";
import { axisOf } from "../../logic/parallel";
import { differingParams, fieldsOf, fieldValue, formatField, headlineMetrics } from "../../logic/runs";
import { parseField } from "../../logic/search";
import { runQuery } from "../../state/runs";
import { usePalette } from "../../state/theme";
import { explicitList, useAddress, useViewState } from "../../state/view";
import { Swatch } from "../charts/Legend";
import { ParallelCoordinates } from "../charts/ParallelCoordinates";
import { SimulatedBadge } from "../ui/Badge";
import { Button, LinkButton } from "../ui/Button";
import { Card, PageHeader } from "../ui/Page";
import { Picker } from "../ui/Picker";
import { EmptyState, ErrorNotice, Notice, Skeleton } from "../ui/States";
import { type Column, Table } from "../ui/Table";
import { Curves } from "./Curves";
import { RunLink } from "./RunLink";

/** As many as can be told apart by hue and dash. */
const MAX_RUNS = 24;
const MAX_DEFAULT_AXES = 6;

function Comparison({ runs }: { runs: Run[] }) {
  const view = useViewState();
  const palette = usePalette();
  const [highlighted, setHighlighted] = useState<number>();
  const params = differingParams(runs).map((key) => `params.${key}`);
  const metrics = headlineMetrics(runs).map((key) => `metrics.${key}`);
  const axes = view.list("axis") ?? [...params.slice(0, MAX_DEFAULT_AXES), ...metrics];
  const column = (field: string): Column<Run> => {
    const { family, key } = parseField(field);
    const isMetric = family === "metrics";
    return {
      title: key,
      kind: isMetric ? "number" : undefined,
      cell: (run) => formatField(run, field),
    };
  };
  const name = (run: Run, runIndex: number) => {
    const enter = () => setHighlighted(runIndex);
    const leave = () => setHighlighted(undefined);
    return (
      <div className="row" onMouseEnter={enter} onFocus={enter} onMouseLeave={leave} onBlur={leave}>
        <Swatch {...strokeOf(palette, runIndex)} />
        <RunLink run={run} />
        <SimulatedBadge when={run.simulated} />
      </div>
    );
  };
  const drop = (run: Run) => (
    <Button
      variant="quiet"
      icon={X}
      label={`Leave out ${run.name}`}
      onClick={() => view.set({ run: view.list("run")?.filter((id) => id !== run.id) })}
    />
  );
  return (
    <>
      <Card
        title="Differing parameters"
        badges={params.length === 0 && <span className="muted">None differ</span>}
      >
        <Table
          label="The runs, with their differing parameters and their scores"
          rows={runs}
          isCurrent={(run) => run === runs[highlighted ?? -1]}
          columns={[
            { title: "Run", cell: name },
            ...[...new Set([...params, ...axes, ...metrics])].map(column),
            { title: "Leave out", kind: "actions", cell: drop },
          ]}
        />
      </Card>
      <Card
        title="Parallel coordinates"
        actions={
          <Picker
            text="Axes"
            icon={Columns3}
            options={fieldsOf(runs)}
            chosen={axes}
            onChange={(chosen) => view.set({ axis: chosen && explicitList(chosen) })}
          />
        }
      >
        {axes.length === 0 ? (
          <EmptyState title="No axes">Choose parameters and metrics to plot.</EmptyState>
        ) : (
          <ParallelCoordinates
            axes={axes.map((field) => ({
              title: parseField(field).key,
              ...axisOf(runs.map((run) => fieldValue(run, field))),
            }))}
            lines={runs.map(({ name }, runIndex) => ({ label: name, ...strokeOf(palette, runIndex) }))}
            highlighted={highlighted}
            onHighlight={setHighlighted}
          />
        )}
      </Card>
      <Curves runs={runs} />
    </>
  );
}

export function ComparePage() {
  const view = useViewState();
  const to = useAddress();
  const ids = [...new Set(view.list("run"))];
  const results = useQueries({ queries: ids.slice(0, MAX_RUNS).map(runQuery) });
  const runs = results.flatMap(({ data }) => data ?? []);
  const isLoading = results.some(({ isPending }) => isPending);
  const choose = <LinkButton to={to(["runs"], { run: ids })}>Choose runs</LinkButton>;
  return (
    <>
      <PageHeader
        title={ids.length ? `Compare ${plural(results.length, "run")}` : "Compare runs"}
        parent={["runs"]}
      >
        {choose}
      </PageHeader>
      {ids.length > MAX_RUNS && (
        <Notice tone="info">
          Only the first {MAX_RUNS} of the {ids.length} chosen runs are shown.
        </Notice>
      )}
      <ErrorNotice error={results.find(({ error }) => error)?.error} />
      {ids.length === 0 && (
        <EmptyState title="No runs are chosen" action={choose}>
          Tick two or more in the runs table.
        </EmptyState>
      )}
      {isLoading && <Skeleton height={480} />}
      {!isLoading && runs.length > 0 && <Comparison runs={runs} />}
    </>
  );
}

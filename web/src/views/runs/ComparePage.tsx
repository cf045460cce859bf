import { useQueries } from "@tanstack/react-query";
import { Columns3, X } from "lucide-react";
import { useState } from "react";
import type { Run } from "../../api/types";
import { strokeOf } from "../../logic/colour";
import { ABSENT, score, plural } from "../../logic/format";
import { axisOf } from "../../logic/parallel";
import { differing, fieldsOf, headlineMetrics, valueOf } from "../../logic/runs";
import { parseField } from "../../logic/search";
import { runQuery } from "../../state/runs";
import { usePalette } from "../../state/theme";
import { explicit, useAddress, useView } from "../../state/view";
import { Swatch } from "../charts/Legend";
import { ParallelCoordinates } from "../charts/ParallelCoordinates";
import { Simulated } from "../ui/Badge";
import { Button, LinkButton } from "../ui/Button";
import { Card, PageHeader } from "../ui/Page";
import { Picker } from "../ui/Picker";
import { Empty, Notice, Problem, Skeleton } from "../ui/States";
import { type Column, Table } from "../ui/Table";
import { RunLink } from "./columns";
import { Curves } from "./Curves";

/** As many as can be told apart by hue and dash. */
const MOST_RUNS = 24;
const MOST_DEFAULT_AXES = 6;

function Comparison({ runs }: { runs: Run[] }) {
  const [view, palette] = [useView(), usePalette()];
  const [highlighted, setHighlighted] = useState<number>();
  const params = differing(runs).map((key) => `params.${key}`);
  const metrics = headlineMetrics(runs).map((key) => `metrics.${key}`);
  const axes = view.list("axis") ?? [...params.slice(0, MOST_DEFAULT_AXES), ...metrics];
  const column = (field: string): Column<Run> => {
    const { family, key } = parseField(field);
    const isMetric = family === "metrics";
    return {
      title: key,
      kind: isMetric ? "number" : undefined,
      cell: (run) => (isMetric ? score(valueOf(run, field)) : (valueOf(run, field) ?? ABSENT)),
    };
  };
  const name = (run: Run, place: number) => {
    const [enter, leave] = [() => setHighlighted(place), () => setHighlighted(undefined)];
    return (
      <div className="row" onMouseEnter={enter} onFocus={enter} onMouseLeave={leave} onBlur={leave}>
        <Swatch {...strokeOf(palette, place)} />
        <RunLink run={run} />
        <Simulated when={run.simulated} />
      </div>
    );
  };
  const drop = (run: Run) => (
    <Button
      look="quiet"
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
            onChange={(chosen) => view.set({ axis: chosen && explicit(chosen) })}
          />
        }
      >
        {axes.length === 0 ? (
          <Empty title="No axes">Choose parameters and metrics to plot.</Empty>
        ) : (
          <ParallelCoordinates
            axes={axes.map((field) => ({
              title: parseField(field).key,
              ...axisOf(runs.map((run) => valueOf(run, field))),
            }))}
            lines={runs.map(({ name }, place) => ({ label: name, ...strokeOf(palette, place) }))}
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
  const [view, to] = [useView(), useAddress()];
  const ids = [...new Set(view.list("run"))];
  const results = useQueries({ queries: ids.slice(0, MOST_RUNS).map(runQuery) });
  const runs = results.flatMap(({ data }) => data ?? []);
  const choose = <LinkButton to={to(["runs"], { run: ids })}>Choose runs</LinkButton>;
  return (
    <>
      <PageHeader
        title={ids.length ? `Compare ${plural(results.length, "run")}` : "Compare runs"}
        parent={["runs"]}
      >
        {choose}
      </PageHeader>
      {ids.length > MOST_RUNS && (
        <Notice tone="info">
          Only the first {MOST_RUNS} of the {ids.length} chosen runs are shown.
        </Notice>
      )}
      <Problem error={results.find(({ error }) => error)?.error} />
      {ids.length === 0 && (
        <Empty title="No runs are chosen" action={choose}>
          Tick two or more in the runs table.
        </Empty>
      )}
      {results.some(({ isPending }) => isPending) ? (
        <Skeleton height={480} />
      ) : (
        runs.length > 0 && <Comparison runs={runs} />
      )}
    </>
  );
}

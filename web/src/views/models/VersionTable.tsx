/** A model's versions, each with its run and its test score. */
import { useQueries, type UseQueryResult } from "@tanstack/react-query";
import { hasCode, isRetryable } from "../../api/error";
import type { ModelVersion, Run, Schemas } from "../../api/types";
import { agreementOf } from "../../logic/comparison";
import { ABSENT, formatBytes } from "../../logic/format";
import { mainScoreOf } from "../../logic/runs";
import { runQuery } from "../../state/runs";
import { describeAgreement, SetId } from "../runs/HeldOutSets";
import { RunLink } from "../runs/RunLink";
import { MainScore } from "../runs/RunList";
import { AppLink } from "../ui/AppLink";
import { AliasBadge, SimulatedBadge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { LabelFreeBadge } from "../ui/LabelFree";
import { NamesInView } from "../ui/LongName";
import { Table } from "../ui/Table";
import { Time } from "../ui/Values";
import { PromoteButton } from "./PromoteButton";

const VersionName = ({ model, version, aliases, simulated, label_free }: ModelVersion) => (
  <div className="row version-name">
    <AppLink path={["models", model]} view={{ version }} replace>
      Version {version}
    </AppLink>
    {aliases.map((alias) => (
      <AliasBadge key={alias} alias={alias} />
    ))}
    <LabelFreeBadge when={label_free} />
    <SimulatedBadge when={simulated} />
  </div>
);

function RunCell({ query: { data: run, error, refetch } }: { query: UseQueryResult<Run> }) {
  if (run) {
    return (
      <div className="row capped">
        <RunLink run={run} />
      </div>
    );
  }
  if (!error) return <span className="muted">…</span>;
  return (
    <div className="row nowrap">
      <span className="muted" title={error.message}>
        {hasCode(error, "not_found") ? "Not found" : "Not loaded"}
      </span>
      {isRetryable(error) && <Button onClick={() => void refetch()}>Try again</Button>}
    </div>
  );
}

interface Props {
  model: Schemas["ModelDetail"];
  versions: ModelVersion[];
  /** The number of the version whose card is open. */
  current: number | undefined;
}

export function VersionTable({ model: { name, kind, aliases }, versions, current }: Props) {
  const runIds = [...new Set(versions.flatMap(({ run_id }) => run_id ?? []))];
  const runs = useQueries({ queries: runIds.map(runQuery) });
  const queriesById = new Map(runIds.map((id, index) => [id, runs[index]!]));
  const runOf = ({ run_id }: ModelVersion) => (run_id ? queriesById.get(run_id)?.data : undefined);
  const testSetOf = (version: ModelVersion) => (version.uploaded ? undefined : runOf(version)?.test_set);

  const scored = versions.filter(({ scores }) => mainScoreOf(kind, scores) !== undefined);
  const agreement = agreementOf(scored.map(testSetOf));
  const warning = runs.some(({ isPending }) => isPending) ? undefined : describeAgreement("test", agreement);
  const runCell = ({ run_id }: ModelVersion) =>
    run_id ? <RunCell query={queriesById.get(run_id)!} /> : <span className="muted">Uploaded</span>;
  return (
    <NamesInView of={runs.flatMap(({ data }) => data ?? [])}>
      {warning && <p className="note">{warning}</p>}
      <Table
        label="Versions"
        short
        rows={versions}
        rowKey={({ version }) => version}
        isCurrent={({ version }) => version === current}
        // The score comes first, so that a phone shows it beside the button.
        columns={[
          { title: "Version", cell: (version) => <VersionName {...version} /> },
          !!kind && {
            title: "Test score",
            kind: "number",
            cell: ({ scores }) => <MainScore kind={kind} metrics={scores} />,
          },
          agreement === "different" && {
            title: "Test set",
            cell: (version) => <SetId of={testSetOf(version)} />,
          },
          { title: "Run", cell: runCell },
          {
            title: "Size",
            kind: "number",
            cell: ({ size_bytes }) => (size_bytes ? formatBytes(size_bytes) : ABSENT),
          },
          { title: "Created", kind: "number", cell: ({ created_at }) => <Time at={created_at} /> },
          {
            title: "Promote",
            kind: "actions",
            cell: ({ version }) =>
              version !== aliases.champion && (
                <PromoteButton model={name} version={version} champion={aliases.champion} />
              ),
          },
        ]}
      />
    </NamesInView>
  );
}

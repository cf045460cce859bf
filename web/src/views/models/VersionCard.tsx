import { ClipboardCheck, Trash2 } from "lucide-react";
import { useState } from "react";
import type { ModelKind, ModelVersion, Schemas } from "../../api/types";
import { urlOf } from "../../api/urls";
import { useDatasets } from "../../state/datasets";
import { useDeleteVersion, useEvaluate, useVersion } from "../../state/models";
import { useRun } from "../../state/runs";
import { useProcess, useViewState } from "../../state/view";
import { Lineage } from "../runs/Lineage";
import { SimulatedBadge } from "../ui/Badge";
import { ConfirmButton } from "../ui/ConfirmButton";
import { DialogButton } from "../ui/Dialog";
import { Download } from "../ui/Download";
import { SelectField } from "../ui/Fields";
import { Form } from "../ui/Form";
import { Card } from "../ui/Page";
import { JobOutcome } from "../ui/Progress";
import { ResultTable } from "../ui/ResultTable";
import { Loaded } from "../ui/States";
import { Facts } from "../ui/Values";
import { AliasEditor } from "./Aliases";

function EvaluateForm({
  version,
  kind,
  close,
}: {
  version: ModelVersion;
  kind: ModelKind;
  close: () => void;
}) {
  const view = useViewState();
  const currentProcess = useProcess();
  const process = version.process ?? currentProcess;
  const datasets = useDatasets(process).data ?? [];
  const names = datasets.filter((dataset) => dataset.kind === kind).map(({ name }) => name);
  const [chosen, setChosen] = useState<string>();
  const dataset = chosen ?? names[0] ?? "";
  const evaluate = useEvaluate(process, version);
  const onSuccess = ({ id }: { id: string }) => {
    view.set({ version: version.version, evaluation: id });
    close();
  };
  return (
    <Form
      submit="Evaluate"
      action={evaluate}
      disabled={!dataset}
      onSubmit={() => evaluate.mutate(dataset, { onSuccess })}
    >
      <SelectField
        label="Dataset"
        value={dataset}
        options={names}
        onChange={setChosen}
        hint="Choose one that the version has not learned from, or its scores will be too good."
      />
    </Form>
  );
}

const LineageOf = ({ version }: { version: ModelVersion }) => (
  <Loaded query={useRun(version.run_id)} height={56}>
    {(run) => <Lineage run={run} version={version} />}
  </Loaded>
);

function Details({ version, kind }: { version: ModelVersion; kind: ModelKind | null | undefined }) {
  const view = useViewState();
  const remove = useDeleteVersion(version);
  const path = { model: version.model, version: version.version };
  const actions = (
    <>
      {version.sha256 && (
        <Download
          href={urlOf("get", "/api/v1/models/{model}/versions/{version}/file", { path })}
          name={`${path.model}-${path.version}.onnx`}
          label="Download the ONNX file"
        >
          ONNX
        </Download>
      )}
      {kind && (
        <DialogButton
          text="Evaluate"
          icon={ClipboardCheck}
          permission="train"
          title={`Evaluate version ${path.version}`}
        >
          {(close) => <EvaluateForm version={version} kind={kind} close={close} />}
        </DialogButton>
      )}
      {version.aliases.length === 0 && (
        <ConfirmButton
          label="Delete the version"
          icon={Trash2}
          permission="admin"
          title={`Delete version ${path.version}?`}
          submit="Delete"
          action={remove}
          onDone={() => view.set({ version: null, evaluation: null })}
        >
          Its verdicts stay, but can no longer be explained. Its number is not used again. A version that a
          part's result rests on cannot be deleted.
        </ConfirmButton>
      )}
    </>
  );
  return (
    <Card
      title={`Version ${path.version}`}
      badges={<SimulatedBadge when={version.simulated} />}
      actions={actions}
    >
      {version.run_id ? (
        <LineageOf version={version} />
      ) : (
        <p className="muted">
          It came from no run on this server, so only an evaluation can tell how good it is.
        </p>
      )}
      <Facts
        facts={[
          ["SHA-256", version.sha256 && <code>{version.sha256}</code>],
          ["Aliases", <AliasEditor version={version} />],
        ]}
      />
    </Card>
  );
}

export function VersionCard({
  model,
  kind,
  number,
}: {
  model: string;
  kind: ModelKind | null | undefined;
  number: number;
}) {
  const evaluation = useViewState().text("evaluation");
  return (
    <>
      <Loaded query={useVersion(model, number)} height={180}>
        {(version) => <Details version={version} kind={kind} />}
      </Loaded>
      {evaluation && (
        <JobOutcome id={evaluation}>
          {({ result }) =>
            (result as Partial<Schemas["Report"]> | null)?.tables?.map((table) => (
              <ResultTable key={table.name} table={table} />
            ))
          }
        </JobOutcome>
      )}
    </>
  );
}

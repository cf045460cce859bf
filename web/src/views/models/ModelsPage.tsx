import { FileUp, Play } from "lucide-react";
import { useState } from "react";
import type { RegisteredModel } from "../../api/types";
import { ABSENT, capitalised } from "../../logic/format";
import { modelName, useModel, useModels, useUploadVersion, useVersion } from "../../state/models";
import { useAddress, useGo, useProcess } from "../../state/view";
import { AliasBadge, Simulated } from "../ui/Badge";
import { LinkButton } from "../ui/Button";
import { DialogButton } from "../ui/Dialog";
import { DropZone } from "../ui/DropZone";
import { SelectField } from "../ui/Fields";
import { Time } from "../ui/Figures";
import { Card, PageHeader } from "../ui/Page";
import { Progress } from "../ui/Progress";
import { Empty, Loaded, Problem } from "../ui/States";
import { Table } from "../ui/Table";
import { To } from "../ui/To";

function UploadForm({ models, close }: { models: string[]; close: () => void }) {
  const [model, setModel] = useState(models[0]!);
  const [upload, go] = [useUploadVersion(), useGo()];
  const send = (file: File) =>
    upload.mutate(
      { model, file },
      {
        onSuccess: ({ version }) => {
          close();
          go(["models", model], { version });
        },
      },
    );
  return (
    <>
      {models.length > 1 && <SelectField label="Model" value={model} options={models} onChange={setModel} />}
      <DropZone
        title="Drop an ONNX file here"
        disabled={upload.isPending}
        onFiles={([first]) => first && send(first.file)}
      >
        It needs Meltwatch's metadata, and becomes the next version of {model}. Evaluate it on a dataset
        before you promote it.
      </DropZone>
      {upload.isPending && <Progress label="Uploading and checking" />}
      <Problem error={upload.error} />
    </>
  );
}

export const UploadButton = ({ models }: { models: string[] }) => (
  <DialogButton text="Upload ONNX" icon={FileUp} needs="train" title="Upload a model version">
    {(close) => <UploadForm models={models} close={close} />}
  </DialogButton>
);

const Provider = ({ model }: { model: string }) =>
  useModel(model).data?.serving?.provider.toUpperCase() ?? ABSENT;

const SimulatedVersion = ({ model, version }: { model: string; version: number }) => (
  <Simulated when={useVersion(model, version).data?.simulated} />
);

const aliasesOf = ({ aliases }: RegisteredModel) => (
  <div className="row">
    {Object.entries(aliases).map(([alias, version]) => (
      <AliasBadge key={alias} alias={alias} version={version} />
    ))}
    {Object.keys(aliases).length === 0 && ABSENT}
  </div>
);

export function ModelsPage() {
  const [process, to] = [useProcess(), useAddress()];
  const train = (
    <LinkButton to={to(["runs", "new"])} icon={Play} needs="train" look="primary">
      Train a model
    </LinkButton>
  );
  return (
    <>
      <PageHeader
        title="Models"
        about="Requests are answered by the version that the alias champion points at."
      >
        <UploadButton models={[modelName(process, "porosity"), modelName(process, "emission")]} />
        {train}
      </PageHeader>
      <Loaded query={useModels(process)}>
        {(models) =>
          models.length === 0 ? (
            <Empty title="No models yet" action={train}>
              Every finished run becomes a version here. Train one, or upload an ONNX file from another
              server.
            </Empty>
          ) : (
            <Card>
              <Table
                label="Models"
                rows={models}
                rowKey={({ name }) => name}
                columns={[
                  {
                    title: "Name",
                    kind: "prose",
                    cell: ({ name, aliases }) => (
                      <div className="row">
                        <To path={["models", name]}>{name}</To>
                        {aliases.champion && <SimulatedVersion model={name} version={aliases.champion} />}
                      </div>
                    ),
                  },
                  { title: "Kind", cell: ({ kind }) => (kind ? capitalised(kind) : "From a client") },
                  { title: "Aliases", kind: "prose", cell: aliasesOf },
                  {
                    title: "Provider",
                    cell: ({ name, kind }) => (kind ? <Provider model={name} /> : ABSENT),
                  },
                  {
                    title: "Last version",
                    kind: "number",
                    cell: ({ last_version }) => last_version || ABSENT,
                  },
                  { title: "Created", kind: "number", cell: ({ created_at }) => <Time at={created_at} /> },
                ]}
              />
            </Card>
          )
        }
      </Loaded>
    </>
  );
}

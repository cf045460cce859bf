import { useParams } from "react-router";
import type { ModelVersion, Schemas } from "../../api/types";
import { ABSENT, bytes } from "../../logic/format";
import { useModel, useVersions } from "../../state/models";
import { useRun } from "../../state/runs";
import { useAddress, useView } from "../../state/view";
import { RunLink } from "../runs/columns";
import { MainScore } from "../runs/RunList";
import { AliasBadge, Simulated } from "../ui/Badge";
import { Time } from "../ui/Figures";
import { Card, PageHeader, Tabs } from "../ui/Page";
import { Empty, Loaded, PagedList } from "../ui/States";
import { Table } from "../ui/Table";
import { To } from "../ui/To";
import { PromoteButton } from "./Aliases";
import { UploadButton } from "./ModelsPage";
import { TryFrame } from "./TryFrame";
import { VersionCard } from "./VersionCard";

type Model = Schemas["ModelDetail"];

function RunOf({ version }: { version: ModelVersion }) {
  const run = useRun(version.run_id).data;
  return run ? <RunLink run={run} /> : <span className="muted">{version.run_id ? "…" : "Uploaded"}</span>;
}

function Versions({ model: { name, kind, aliases } }: { model: Model }) {
  const versions = useVersions(name);
  const wanted = useView().number("version") ?? aliases.champion ?? versions.data?.[0]?.version;
  return (
    <>
      <Card title="Versions">
        <PagedList
          query={versions}
          empty={
            <Empty title="No versions">A finished run, or an uploaded ONNX file, becomes the next one.</Empty>
          }
        >
          {(rows) => (
            <Table
              label="Versions"
              short
              rows={rows}
              rowKey={({ version }) => version}
              isCurrent={({ version }) => version === wanted}
              columns={[
                {
                  title: "Version",
                  cell: ({ version, aliases, simulated }) => (
                    <div className="row">
                      <To path={["models", name]} view={{ version }} replace>
                        Version {version}
                      </To>
                      {aliases.map((alias) => (
                        <AliasBadge key={alias} alias={alias} />
                      ))}
                      <Simulated when={simulated} />
                    </div>
                  ),
                },
                {
                  title: "Run",
                  cell: (version) => (
                    <div className="row capped">
                      <RunOf version={version} />
                    </div>
                  ),
                },
                !!kind && {
                  title: "Test score",
                  kind: "number",
                  cell: ({ scores }) => <MainScore kind={kind} metrics={scores} />,
                },
                {
                  title: "Size",
                  kind: "number",
                  cell: ({ size_bytes }) => (size_bytes ? bytes(size_bytes) : ABSENT),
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
          )}
        </PagedList>
      </Card>
      {wanted !== undefined && <VersionCard key={wanted} model={name} kind={kind} number={wanted} />}
    </>
  );
}

function Content({ model }: { model: Model }) {
  const { name, kind, serving } = model;
  const [view, to] = [useView(), useAddress()];
  const isTrying = kind === "porosity" && view.text("tab") === "try";
  const about = serving
    ? `Version ${serving.version} is the champion, served by the ${serving.provider.toUpperCase()} execution provider.`
    : kind
      ? "No version is being served. Promote one to have it answer requests."
      : "Registered by a client.";
  return (
    <>
      <PageHeader title={name} parent={["models"]} about={about}>
        {kind && <UploadButton models={[name]} />}
      </PageHeader>
      {kind === "porosity" && (
        <Tabs
          label="Views of the model"
          tabs={[
            { title: "Versions", to: to(["models", name]), isCurrent: !isTrying },
            { title: "Try a frame", to: to(["models", name], { tab: "try" }), isCurrent: isTrying },
          ]}
        />
      )}
      {isTrying ? <TryFrame model={model} /> : <Versions model={model} />}
    </>
  );
}

export const ModelPage = () => (
  <Loaded query={useModel(useParams().name!)} height={400}>
    {(model) => <Content model={model} />}
  </Loaded>
);

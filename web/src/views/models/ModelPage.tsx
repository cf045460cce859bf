import { useParams } from "react-router";
import type { ModelVersion, Schemas } from "../../api/types";
import { ABSENT, formatBytes } from "../../logic/format";
import { useModel, useVersions } from "../../state/models";
import { useRun } from "../../state/runs";
import { useAddress, useViewState } from "../../state/view";
import { RunLink } from "../runs/RunLink";
import { MainScore } from "../runs/RunList";
import { AppLink } from "../ui/AppLink";
import { AliasBadge, SimulatedBadge } from "../ui/Badge";
import { Card, PageHeader, Tabs } from "../ui/Page";
import { EmptyState, Loaded, PagedList } from "../ui/States";
import { Table } from "../ui/Table";
import { Time } from "../ui/Values";
import { PromoteButton } from "./PromoteButton";
import { TryFrame } from "./TryFrame";
import { UploadButton } from "./UploadButton";
import { VersionCard } from "./VersionCard";

type Model = Schemas["ModelDetail"];

function RunOf({ version }: { version: ModelVersion }) {
  const run = useRun(version.run_id).data;
  if (run) return <RunLink run={run} />;
  return <span className="muted">{version.run_id ? "…" : "Uploaded"}</span>;
}

function Versions({ model: { name, kind, aliases } }: { model: Model }) {
  const versions = useVersions(name);
  const view = useViewState();
  const wanted = view.number("version") ?? aliases.champion ?? versions.data?.[0]?.version;
  return (
    <>
      <Card title="Versions">
        <PagedList
          query={versions}
          empty={
            <EmptyState title="No versions">
              A finished run, or an uploaded ONNX file, becomes the next one.
            </EmptyState>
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
                      <AppLink path={["models", name]} view={{ version }} replace>
                        Version {version}
                      </AppLink>
                      {aliases.map((alias) => (
                        <AliasBadge key={alias} alias={alias} />
                      ))}
                      <SimulatedBadge when={simulated} />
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
          )}
        </PagedList>
      </Card>
      {wanted !== undefined && <VersionCard key={wanted} model={name} kind={kind} number={wanted} />}
    </>
  );
}

function describeServing({ kind, serving }: Model): string {
  if (serving) {
    return `Version ${serving.version} is the champion, served by the ${serving.provider.toUpperCase()} execution provider.`;
  }
  if (kind) return "No version is being served. Promote one to have it answer requests.";
  return "Registered by a client.";
}

function Content({ model }: { model: Model }) {
  const { name, kind } = model;
  const view = useViewState();
  const to = useAddress();
  const isTrying = kind === "porosity" && view.text("tab") === "try";

  return (
    <>
      <PageHeader title={name} parent={["models"]} description={describeServing(model)}>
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

import type { Run, Schemas } from "../../api/types";
import { artifactUrl } from "../../api/urls";
import { formatBytes } from "../../logic/format";
import { useArtifacts, useArtifactText } from "../../state/artifacts";
import { useViewState } from "../../state/view";
import { AppLink } from "../ui/AppLink";
import { Download } from "../ui/Download";
import { Card } from "../ui/Page";
import { Snippet } from "../ui/Snippet";
import { EmptyState, Loaded, PagedList } from "../ui/States";
import { Table } from "../ui/Table";
import { Hash } from "../ui/Values";

type Artifact = Schemas["Artifact"];

const MAX_PREVIEW_BYTES = 50_000;

const isReadable = ({ path, size_bytes }: Artifact) =>
  size_bytes <= MAX_PREVIEW_BYTES && /(\.(json|md|txt|csv|log|toml|ya?ml|py)|MLmodel)$/i.test(path);

/** Always as plain text: an artifact is whatever a client uploaded. */
const ArtifactPreview = ({ id, artifact }: { id: string; artifact: Artifact }) => (
  <Card title={artifact.path}>
    <Loaded query={useArtifactText(id, artifact)}>{(text) => <Snippet isFile>{text}</Snippet>}</Loaded>
  </Card>
);

export function Artifacts({ run }: { run: Run }) {
  const artifacts = useArtifacts(run);
  const file = useViewState().text("file");
  const open = artifacts.data?.find((artifact) => artifact.path === file && isReadable(artifact));
  const name = (artifact: Artifact) =>
    isReadable(artifact) ? (
      <AppLink path={["runs", run.id]} view={{ tab: "artifacts", file: artifact.path }} replace>
        {artifact.path}
      </AppLink>
    ) : (
      artifact.path
    );
  return (
    <>
      <Card>
        <PagedList
          query={artifacts}
          empty={
            <EmptyState title="No artifacts">A training run writes its files when it finishes.</EmptyState>
          }
        >
          {(rows) => (
            <Table
              label="Artifacts"
              rows={rows}
              isCurrent={(artifact) => artifact === open}
              columns={[
                { title: "File", kind: "prose", cell: name },
                { title: "SHA-256", cell: ({ sha256 }) => <Hash of={sha256} /> },
                { title: "Size", kind: "number", cell: ({ size_bytes }) => formatBytes(size_bytes) },
                {
                  title: "Download",
                  kind: "actions",
                  cell: ({ path }) => (
                    <Download href={artifactUrl(run.id, path)} label={`Download ${path}`} />
                  ),
                },
              ]}
            />
          )}
        </PagedList>
      </Card>
      {open && <ArtifactPreview id={run.id} artifact={open} />}
    </>
  );
}

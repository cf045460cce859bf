import type { Run, Schemas } from "../../api/types";
import { artifactUrl } from "../../api/urls";
import { bytes } from "../../logic/format";
import { useArtifacts, useArtifactText } from "../../state/artifacts";
import { useView } from "../../state/view";
import { Download } from "../ui/Download";
import { Hash, Snippet } from "../ui/Figures";
import { Card } from "../ui/Page";
import { Empty, Loaded, PagedList } from "../ui/States";
import { Table } from "../ui/Table";
import { To } from "../ui/To";

type Artifact = Schemas["Artifact"];

const MOST_PREVIEWED_BYTES = 50_000;

const isReadable = ({ path, size_bytes }: Artifact) =>
  size_bytes <= MOST_PREVIEWED_BYTES && /(\.(json|md|txt|csv|log|toml|ya?ml|py)|MLmodel)$/i.test(path);

/** Always as plain text: an artifact is whatever a client uploaded. */
const Preview = ({ id, artifact }: { id: string; artifact: Artifact }) => (
  <Card title={artifact.path}>
    <Loaded query={useArtifactText(id, artifact)}>{(text) => <Snippet isFile>{text}</Snippet>}</Loaded>
  </Card>
);

export function Artifacts({ run }: { run: Run }) {
  const [artifacts, file] = [useArtifacts(run), useView().text("file")];
  const open = artifacts.data?.find((artifact) => artifact.path === file && isReadable(artifact));
  const name = (artifact: Artifact) =>
    isReadable(artifact) ? (
      <To path={["runs", run.id]} view={{ tab: "artifacts", file: artifact.path }} replace>
        {artifact.path}
      </To>
    ) : (
      artifact.path
    );
  return (
    <>
      <Card>
        <PagedList
          query={artifacts}
          empty={<Empty title="No artifacts">A training run writes its files when it finishes.</Empty>}
        >
          {(rows) => (
            <Table
              label="Artifacts"
              rows={rows}
              isCurrent={(artifact) => artifact === open}
              columns={[
                { title: "File", kind: "prose", cell: name },
                { title: "SHA-256", cell: ({ sha256 }) => <Hash of={sha256} /> },
                { title: "Size", kind: "number", cell: ({ size_bytes }) => bytes(size_bytes) },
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
      {open && <Preview id={run.id} artifact={open} />}
    </>
  );
}

import type { Schemas } from "../../api/types";
import { requirementOf } from "../../logic/roles";
import { useVersions } from "../../state/models";
import { useHasPermission } from "../../state/session";
import { useTryFrame } from "../../state/verdicts";
import { useViewState } from "../../state/view";
import { VerdictById } from "../monitor/VerdictDetail";
import { DropZone } from "../ui/DropZone";
import { Select } from "../ui/Fields";
import { Card } from "../ui/Page";
import { Progress } from "../ui/Progress";
import { ErrorNotice } from "../ui/States";

export function TryFrame({ model: { name, process, aliases } }: { model: Schemas["ModelDetail"] }) {
  const view = useViewState();
  const judge = useTryFrame();
  const mayUpload = useHasPermission("upload");
  const versions = useVersions(name).data?.map(({ version }) => version) ?? [];
  const version = view.number("version") ?? aliases.champion ?? versions[0];
  const verdict = view.text("verdict");
  const send = (file: File) =>
    judge.mutate(
      { file, process: process ?? undefined, model: `${name}/${version}` },
      { onSuccess: ({ id }) => view.set({ verdict: id }, { push: true }) },
    );
  const choice = version !== undefined && (
    <Select
      aria-label="Version"
      value={String(version)}
      options={versions.map(
        (option) =>
          [String(option), `Version ${option}${option === aliases.champion ? " (champion)" : ""}`] as const,
      )}
      onChange={(version) => view.set({ version })}
    />
  );
  return (
    <>
      <Card title="Judge a frame" actions={choice}>
        <DropZone
          title="Drop a frame here"
          disabled={!mayUpload || judge.isPending || version === undefined}
          onFiles={([first]) => first && send(first.file)}
        >
          {mayUpload
            ? "A grid of °C or a picture, as the sensor saved it. It is a trial, which counts for no part and joins no review queue."
            : `${requirementOf("upload")}.`}
        </DropZone>
        {judge.isPending && <Progress label="Judging" />}
        <ErrorNotice error={judge.error} />
      </Card>
      {verdict && <VerdictById key={verdict} id={verdict} />}
    </>
  );
}

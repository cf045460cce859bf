import { useState } from "react";
import type { ModelKind } from "../../api/types";
import { DATA_KIND_OPTIONS } from "../../logic/datasets";
import { DEMO } from "../../logic/demo";
import { addFiles, guessKind, type ImportFiles, suggestedName, TABLE_FIELDS } from "../../logic/importFiles";
import { parseNumber } from "../../logic/numbers";
import { useDatasets } from "../../state/datasets";
import type { PickedFile } from "../../state/files";
import { useImport } from "../../state/imports";
import { useJob } from "../../state/jobs";
import { useProcess, useViewState } from "../../state/view";
import { Button } from "../ui/Button";
import { DropZone } from "../ui/DropZone";
import { Checkbox, SegmentedControl, TextField } from "../ui/Fields";
import { Form } from "../ui/Form";
import { Card } from "../ui/Page";
import { Progress } from "../ui/Progress";
import { ChosenFiles } from "./ChosenFiles";
import { ImportOptionFields, NO_OPTIONS } from "./ImportOptionFields";

const NO_FILES: ImportFiles<PickedFile> = { data: [], tables: {} };

/** Stays mounted, but hidden, while `job` runs, so that a failed import can be corrected and sent again. */
export function ImportForm({ job }: { job: string | undefined }) {
  const view = useViewState();
  const process = useProcess();
  const upload = useImport();
  const [files, setFiles] = useState(NO_FILES);
  const [typedName, setName] = useState(view.text("dataset"));
  const [chosenKind, setKind] = useState<ModelKind>();
  const [isMarkedSimulated, setSimulated] = useState(false);
  const simulated = isMarkedSimulated || process === DEMO;
  const [options, setOptions] = useState(NO_OPTIONS);
  const name = typedName ?? suggestedName(files);
  const existing = useDatasets(process).data?.find((dataset) => dataset.name === name);
  const kind = chosenKind ?? guessKind(files) ?? existing?.kind ?? "porosity";
  const status = useJob(job).data?.status;
  if (job && status !== "failed" && status !== "killed") return null;

  const submit = () =>
    upload.mutate(
      {
        process,
        name,
        kind,
        files,
        simulated: simulated || undefined,
        frames: { min_c: parseNumber(options.min_c), max_c: parseNumber(options.max_c) },
        emission: {
          column: options.column.trim() || undefined,
          sample_rate_hz: parseNumber(options.sample_rate_hz),
          section_readings: parseNumber(options.section_readings),
          bits_per_mm: parseNumber(options.bits_per_mm),
          max_dropped_share: parseNumber(options.max_dropped_share),
        },
      },
      { onSuccess: ({ id }) => view.set({ job: id, dataset: name }, { push: true }) },
    );
  const uploading = upload.isPending && (
    <>
      <Progress label="Uploading" share={upload.sent} />
      <Button onClick={upload.cancel}>Cancel</Button>
    </>
  );
  const isEmpty = files.data.length === 0 && !TABLE_FIELDS[kind].some((field) => files.tables[field]);
  return (
    <Card>
      <Form
        submit="Import"
        permission={kind === "porosity" && files.tables.labels ? "label" : "upload"}
        action={upload}
        disabled={isEmpty}
        onSubmit={submit}
        beside={uploading}
      >
        <DropZone
          many
          title="Drop a folder, an archive or files here"
          disabled={upload.isPending}
          onFiles={(more) => setFiles((old) => addFiles(old, more))}
        >
          Frames as grids of °C or as pictures, or readings as a job folder or one file. Tables among them are
          known by their names.
        </DropZone>
        <SegmentedControl label="Kind of data" value={kind} options={DATA_KIND_OPTIONS} onChange={setKind} />
        <ChosenFiles kind={kind} files={files} onChange={setFiles} />
        <div className="fields wide">
          <TextField
            label="Dataset name"
            required
            value={name}
            onChange={setName}
            hint={existing && "It exists, and is added to."}
          />
          <ImportOptionFields kind={kind} options={options} onChange={setOptions} />
        </div>
        <Checkbox checked={simulated} disabled={process === DEMO} onChange={setSimulated}>
          Mark the data as simulated
        </Checkbox>
      </Form>
    </Card>
  );
}

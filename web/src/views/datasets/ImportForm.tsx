import { useState } from "react";
import type { Kind } from "../../api/types";
import { DEMO } from "../../logic/demo";
import { type Intake, kindOf, suggestedName, TABLE_FIELDS, take } from "../../logic/intake";
import { numberOf } from "../../logic/numbers";
import { useDatasets, useImport } from "../../state/datasets";
import type { Picked } from "../../state/files";
import { useJob } from "../../state/jobs";
import { useProcess, useView } from "../../state/view";
import { Button } from "../ui/Button";
import { Form } from "../ui/Dialog";
import { DropZone } from "../ui/DropZone";
import { Check, NumberField, Segments, TextField } from "../ui/Fields";
import { Card } from "../ui/Page";
import { Progress } from "../ui/Progress";
import { ChosenFiles } from "./ChosenFiles";

export const KINDS = [
  ["porosity", "Melt-pool frames"],
  ["emission", "Emission readings"],
] as const;

const NOTHING: Intake<Picked> = { data: [], tables: {} };

const NO_OPTIONS = {
  min_c: "",
  max_c: "",
  column: "",
  sample_rate_hz: "",
  section_readings: "",
  bits_per_mm: "",
  max_dropped_share: "",
};

/** It keeps its files while `job` runs, so that a failed import can be mended and sent again. */
export function ImportForm({ job }: { job: string | undefined }) {
  const [view, process, start] = [useView(), useProcess(), useImport()];
  const [files, setFiles] = useState(NOTHING);
  const [typedName, setName] = useState(view.text("dataset"));
  const [chosenKind, setKind] = useState<Kind>();
  const [isMarkedSimulated, setSimulated] = useState(false);
  const simulated = isMarkedSimulated || process === DEMO;
  const [options, setOptions] = useState(NO_OPTIONS);
  const name = typedName ?? suggestedName(files);
  const existing = useDatasets(process).data?.find((dataset) => dataset.name === name);
  const kind = chosenKind ?? kindOf(files) ?? existing?.kind ?? "porosity";
  const status = useJob(job).data?.status;
  if (job && status !== "failed" && status !== "killed") return null;

  const submit = () =>
    start.mutate(
      {
        ...{ process, name, kind, files },
        simulated: simulated || undefined,
        frames: { min_c: numberOf(options.min_c), max_c: numberOf(options.max_c) },
        emission: {
          column: options.column.trim() || undefined,
          sample_rate_hz: numberOf(options.sample_rate_hz),
          section_readings: numberOf(options.section_readings),
          bits_per_mm: numberOf(options.bits_per_mm),
          max_dropped_share: numberOf(options.max_dropped_share),
        },
      },
      { onSuccess: ({ id }) => view.set({ job: id, dataset: name }, { push: true }) },
    );
  const option = (key: keyof typeof options) => ({
    value: options[key],
    onChange: (text: string) => setOptions({ ...options, [key]: text }),
  });
  const frameFields = (
    <>
      <NumberField label="Lowest level (°C)" placeholder="Only for pictures" {...option("min_c")} />
      <NumberField label="Highest level (°C)" placeholder="Only for pictures" {...option("max_c")} />
    </>
  );
  // The server's errors name the command line's flags, so each hint gives its field's.
  const emissionFields = (
    <>
      <TextField
        label="Column headings"
        placeholder="The usual ones"
        hint="--column, as in emission=area_px, with ; between several"
        {...option("column")}
      />
      <NumberField
        label="Sample rate (Hz)"
        placeholder="100000"
        hint="--sample-rate-hz"
        {...option("sample_rate_hz")}
      />
      <NumberField
        label="Readings in a section"
        placeholder="Those of 12.5 ms"
        hint="--section-readings"
        {...option("section_readings")}
      />
      <NumberField
        label="Scanner scale (bits/mm)"
        placeholder="From the files"
        hint="--bits-per-mm"
        {...option("bits_per_mm")}
      />
      <NumberField
        label="Greatest dropped share"
        placeholder="0.5"
        hint="--max-dropped-share"
        min={0}
        max={1}
        {...option("max_dropped_share")}
      />
    </>
  );
  const uploading = start.isPending && (
    <>
      <Progress label="Uploading" share={start.sent} />
      <Button onClick={start.cancel}>Cancel</Button>
    </>
  );
  const isEmpty = files.data.length === 0 && !TABLE_FIELDS[kind].some((field) => files.tables[field]);
  return (
    <Card>
      <Form
        submit="Import"
        needs={kind === "porosity" && files.tables.labels ? "label" : "upload"}
        action={start}
        disabled={isEmpty}
        onSubmit={submit}
        beside={uploading}
      >
        <DropZone
          many
          title="Drop a folder, an archive or files here"
          disabled={start.isPending}
          onFiles={(more) => setFiles((old) => take(old, more))}
        >
          Frames as grids of °C or as pictures, or readings as a job folder or one file. Tables among them are
          known by their names.
        </DropZone>
        <Segments label="Kind of data" value={kind} options={KINDS} onChange={setKind} />
        <ChosenFiles kind={kind} files={files} onChange={setFiles} />
        <div className="fields wide">
          <TextField
            label="Dataset name"
            required
            value={name}
            onChange={setName}
            hint={existing && "It exists, and is added to."}
          />
          {kind === "porosity" ? frameFields : emissionFields}
        </div>
        <Check checked={simulated} disabled={process === DEMO} onChange={setSimulated}>
          Mark the data as simulated
        </Check>
      </Form>
    </Card>
  );
}

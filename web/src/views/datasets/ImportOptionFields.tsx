/** The optional fields of an import, which differ between frames and emission readings. */
import type { ModelKind } from "../../api/types";
import { NumberField, TextField } from "../ui/Fields";

export const NO_OPTIONS = {
  min_c: "",
  max_c: "",
  column: "",
  sample_rate_hz: "",
  section_readings: "",
  bits_per_mm: "",
  max_dropped_share: "",
};

type ImportOptions = typeof NO_OPTIONS;

interface Props {
  kind: ModelKind;
  options: ImportOptions;
  onChange: (options: ImportOptions) => void;
}

export function ImportOptionFields({ kind, options, onChange }: Props) {
  const option = (key: keyof ImportOptions) => ({
    value: options[key],
    onChange: (text: string) => onChange({ ...options, [key]: text }),
  });
  if (kind === "porosity") {
    return (
      <>
        <NumberField label="Lowest level (°C)" placeholder="Only for pictures" {...option("min_c")} />
        <NumberField label="Highest level (°C)" placeholder="Only for pictures" {...option("max_c")} />
      </>
    );
  }
  // The server's errors name the command line's flags, so each hint gives the flag of its field.
  return (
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
}

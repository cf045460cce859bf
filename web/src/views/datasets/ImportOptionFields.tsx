/** The optional fields of an import, which differ between frames and emission readings. */
import type { ModelKind, Schemas } from "../../api/types";
import { OPTION_LABELS, type OptionName, type OptionTexts } from "../../logic/importOptions";
import { NumberField, SelectField, TextField } from "../ui/Fields";

interface Props {
  options: OptionTexts;
  onChange: (options: OptionTexts) => void;
  /** How the dataset is cut so far. An empty field keeps that. */
  cutting?: Schemas["Cutting"] | null;
}

const fieldProps = ({ options, onChange }: Props, name: OptionName) => ({
  label: OPTION_LABELS[name],
  value: options[name] ?? "",
  onChange: (text: string) => onChange({ ...options, [name]: text }),
});

const AREAS_HINT = "In mm: left,bottom,right,top; …";

/** The options that say how readings become sections. */
export function CuttingFields(props: Props) {
  const { cutting } = props;
  const numberProps = (name: OptionName & keyof Schemas["Cutting"], usual: string) => {
    const current = cutting?.[name];
    return { ...fieldProps(props, name), placeholder: typeof current === "number" ? String(current) : usual };
  };
  const areaProps = (name: "keep" | "exclude") => ({
    ...fieldProps(props, name),
    placeholder: cutting?.[name]?.length ? "As before" : "None",
    hint: AREAS_HINT,
  });
  return (
    <>
      <NumberField {...numberProps("sample_rate_hz", "From the files, or 100000")} />
      <NumberField {...numberProps("section_readings", "Those of 12.5 ms")} whole min={1} />
      <NumberField {...numberProps("bits_per_mm", "From the files")} />
      <NumberField {...numberProps("rotation_deg", "0")} />
      <NumberField {...numberProps("max_dropped_share", "0.5")} min={0} max={1} />
      <SelectField
        {...fieldProps(props, "clean")}
        options={[
          ["", cutting ? `As before: ${cutting.clean ? "yes" : "no"}` : "As usual"],
          ["true", "Yes"],
          ["false", "No"],
        ]}
      />
      <TextField {...areaProps("keep")} />
      <TextField {...areaProps("exclude")} />
    </>
  );
}

export function ImportOptionFields({ kind, ...props }: Props & { kind: ModelKind }) {
  const laser = props.cutting?.laser;
  return (
    <>
      {kind === "porosity" ? (
        <>
          <NumberField {...fieldProps(props, "min_c")} placeholder="Only for pictures" />
          <NumberField {...fieldProps(props, "max_c")} placeholder="Only for pictures" />
        </>
      ) : (
        <>
          <NumberField
            {...fieldProps(props, "laser")}
            placeholder={laser == null ? "Only if there are several" : String(laser)}
            whole
            min={0}
          />
          <NumberField {...fieldProps(props, "pyrometer")} placeholder="The first" whole min={0} />
          <CuttingFields {...props} />
        </>
      )}
      <TextField
        {...fieldProps(props, "column")}
        placeholder="By their headings"
        hint="Filled in as you give columns their roles"
      />
    </>
  );
}

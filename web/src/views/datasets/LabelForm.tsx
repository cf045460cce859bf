import { type LabelDraft, PORE_SIZES_MM } from "../../logic/labels";
import type { Permission } from "../../logic/roles";
import { Button } from "../ui/Button";
import { NumberField, SelectField } from "../ui/Fields";

interface Props {
  /** What the field is called. */
  title: string;
  /** What it says for no label. */
  noLabel: string;
  draft: LabelDraft;
  onChange: (draft: LabelDraft) => void;
  permission: Permission;
  canSave: boolean;
  onSave: () => void;
}

export const LabelForm = ({ title, noLabel, draft, onChange, permission, canSave, onSave }: Props) => (
  <form
    className="row bottom nowrap"
    onSubmit={(event) => {
      event.preventDefault();
      onSave();
    }}
  >
    <SelectField
      label={title}
      className="grow"
      value={draft.label}
      onChange={(label) => onChange({ ...draft, label })}
      options={[
        ["", noLabel],
        ["good", "Good"],
        ["bad", "Bad (porous)"],
      ]}
    />
    {draft.label === "bad" && (
      <NumberField
        label="Pore size (mm)"
        className="grow"
        {...PORE_SIZES_MM}
        value={draft.size}
        onChange={(size) => onChange({ ...draft, size })}
      />
    )}
    <Button
      type="submit"
      permission={permission}
      disabled={!canSave}
      variant={canSave ? "primary" : undefined}
    >
      Save
    </Button>
  </form>
);

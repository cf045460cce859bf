/** Shows and changes the size of a dataset's cells. */
import { Grid2x2 } from "lucide-react";
import { useState } from "react";
import type { Dataset } from "../../api/types";
import { formatQuantity } from "../../logic/format";
import { parseNumber } from "../../logic/numbers";
import { useViewState } from "../../state/view";
import { useSetCellSize } from "../../state/wholePart";
import { DialogButton } from "../ui/Dialog";
import { Checkbox, NumberField } from "../ui/Fields";
import { Form } from "../ui/Form";

interface Props {
  dataset: Dataset;
  /** The size in use. */
  cell_mm: number;
}

interface Draft {
  isAutomatic: boolean;
  text: string;
}

function CellSizeForm({ dataset, cell_mm, close }: Props & { close: () => void }) {
  const view = useViewState();
  const save = useSetCellSize(dataset);
  // Until the first edit, the form follows the dataset, which somebody else may change.
  const [edited, setEdited] = useState<Draft>();
  const stored: Draft = {
    isAutomatic: dataset.settings.cell_mm == null,
    text: String(dataset.settings.cell_mm ?? cell_mm),
  };
  const { isAutomatic, text } = edited ?? stored;
  const onSuccess = () => {
    close();
    // The regions are found and numbered anew.
    view.set({ region: null });
  };
  return (
    <Form
      submit="Save"
      action={save}
      onSubmit={() => save.mutate(isAutomatic ? null : parseNumber(text)!, { onSuccess })}
    >
      <p>
        Larger cells have less noise, and smaller ones show smaller regions. The size applies to all parts of
        the dataset, whose cells are made again from the stored readings.
      </p>
      <Checkbox checked={isAutomatic} onChange={(isAutomatic) => setEdited({ isAutomatic, text })}>
        Automatic, to suit the readings
      </Checkbox>
      <NumberField
        label="Cell size (mm)"
        name="cell_mm"
        hint="From 0.1 to 20"
        min={0.1}
        max={20}
        required
        disabled={isAutomatic}
        value={text}
        onChange={(text) => setEdited({ isAutomatic, text })}
      />
    </Form>
  );
}

export function CellSizeButton(props: Props) {
  const remark = props.dataset.settings.cell_mm == null ? " (automatic)" : "";
  return (
    <DialogButton
      text={`Cells of ${formatQuantity(props.cell_mm, "mm")}${remark}`}
      icon={Grid2x2}
      permission="train"
      title="Change the cell size"
    >
      {(close) => <CellSizeForm {...props} close={close} />}
    </DialogButton>
  );
}

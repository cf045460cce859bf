/** The controls for ticking several findings and deciding them at once. */
import { formatCount } from "../../logic/format";
import type { Reviewable } from "../../logic/review";
import type { Selection } from "../../state/selection";
import { Button } from "../ui/Button";
import { Checkbox } from "../ui/Fields";

export const SelectBox = ({
  selection,
  item,
  name,
}: {
  selection: Selection;
  item: Reviewable;
  name: string;
}) => (
  <input
    type="checkbox"
    className="screen-only"
    aria-label={`Select ${name}`}
    checked={selection.has(item)}
    onChange={({ target }) => (target.checked ? selection.add([item]) : selection.remove([item]))}
  />
);

interface Props {
  selection: Selection;
  /** The entries that the list shows. */
  listed: Reviewable[];
  /** Why nothing can be decided just now. */
  obstacle?: string;
  onDecide: () => void;
}

export const SelectionBar = ({ selection, listed, obstacle, onDecide }: Props) => (
  <div className="row screen-only selection-bar">
    <Checkbox
      checked={listed.length > 0 && listed.every(selection.has)}
      onChange={(checked) => (checked ? selection.add(listed) : selection.remove(selection.items))}
    >
      Select all
    </Checkbox>
    <Button
      permission="review"
      aria-haspopup="dialog"
      disabled={selection.items.length === 0 || !!obstacle}
      onClick={onDecide}
    >
      Decide {formatCount(selection.items.length)} selected
    </Button>
    {obstacle && selection.items.length > 0 && <span className="note">{obstacle}</span>}
  </div>
);

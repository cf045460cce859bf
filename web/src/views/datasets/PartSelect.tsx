/** The choice of one of an emission dataset's parts, which all its tabs share. */
import type { LayerSummary } from "../../api/types";
import { useViewState } from "../../state/view";
import { usePartChange } from "../../state/wholePartView";
import { Select } from "../ui/Fields";

/** There must be at least one layer. */
export function useChosenPart(allLayers: LayerSummary[]) {
  const parts = [...new Set(allLayers.map(({ part }) => part))];
  return { parts, part: useViewState().choice("part", parts) ?? parts[0]! };
}

export function PartSelect({ parts, part }: { parts: string[]; part: string }) {
  const view = useViewState();
  const partChange = usePartChange(part);
  return (
    <Select
      aria-label="Part"
      value={part}
      options={parts.map((part) => [part, `Part ${part}`] as const)}
      onChange={(part) => view.set(partChange(part))}
    />
  );
}

/** Chooses the part to compare with: a sibling, or a part of another dataset. */
import { comparedPart } from "../../logic/partComparison";
import { useDatasets } from "../../state/datasets";
import { usePlate } from "../../state/emission";
import type { DatasetPartRef } from "../../state/wholePart";
import { useComparison, useWholePartView } from "../../state/wholePartView";
import { Checkbox, Select } from "../ui/Fields";

interface OtherPartProps {
  own: DatasetPartRef;
  other: DatasetPartRef;
  onChange: (part: string) => void;
}

function OtherPartSelect({ own, other, onChange }: OtherPartProps) {
  const parts = usePlate(other).data?.parts ?? [];
  const otherParts = parts.filter(({ part }) => other.name !== own.name || part !== own.part);
  const options = otherParts.map(({ part }) => [part, `Part ${part}`] as const);
  return <Select aria-label="Other part" value={other.part} options={options} onChange={onChange} />;
}

export function ComparisonSelect({ partRef, parts }: { partRef: DatasetPartRef; parts: string[] }) {
  const { process, name, part } = partRef;
  const { comparison } = useComparison(partRef);
  const { isSideBySide, set } = useWholePartView();
  const datasets = useDatasets(process).data ?? [];
  const otherDatasets = datasets.filter(
    (dataset) => dataset.kind === "emission" && dataset.layers > 0 && dataset.name !== name,
  );
  const sibling = parts.find((candidate) => candidate !== part);
  const other = comparison && comparedPart(partRef, comparison);
  if (!other && sibling === undefined && otherDatasets.length === 0) return null;

  const options: [string, string][] = [["", "No comparison"]];
  if (sibling !== undefined) options.push([name, "Against this dataset"]);
  for (const dataset of otherDatasets) options.push([dataset.name, `Against ${dataset.name}`]);
  const chooseDataset = (chosen: string) =>
    set({
      against_dataset: chosen !== name && chosen,
      against_part: chosen === name && sibling,
      colour: null,
    });
  return (
    <>
      <Select aria-label="Compare" value={other?.name ?? ""} options={options} onChange={chooseDataset} />
      {other && (
        <OtherPartSelect own={partRef} other={other} onChange={(against_part) => set({ against_part })} />
      )}
      {other && (
        <Checkbox checked={isSideBySide} onChange={(isSide) => set({ layout: isSide && "side" })}>
          Side by side
        </Checkbox>
      )}
    </>
  );
}

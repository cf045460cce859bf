/** The views of a dataset's part that need its cells: the 3D view, the regions and the projections. */
import { use } from "react";
import type { Dataset, LayerSummary, PartVolume } from "../../api/types";
import { markedName } from "../../logic/format";
import { comparedPart } from "../../logic/partComparison";
import { useDrawnPores } from "../../state/pores";
import { type DatasetPartRef, useComparedVolume, useVolume } from "../../state/wholePart";
import { useComparison, useWholePartView } from "../../state/wholePartView";
import { ChartSubject } from "../charts/Chart";
import { ErrorNotice, Loaded } from "../ui/States";
import { PartViews } from "./PartViews";
import { RegionsCard } from "./RegionsCard";
import { type Side, SideBySide } from "./SideBySide";
import { useVoxelPicture } from "./voxelPicture";

interface Props {
  dataset: Dataset;
  allLayers: LayerSummary[];
  volume: PartVolume;
  layer: number | undefined;
}

function OnePart({ dataset, allLayers, volume, layer }: Props) {
  const { part } = volume;
  const partRef = { process: dataset.process, name: dataset.name, part };
  const { filter, ownMeasure } = useWholePartView();
  const { comparison, measure } = useComparison(partRef);
  const compared = useComparedVolume(partRef, comparison);
  const difference = comparison && measure === "difference" ? compared.data : undefined;
  const shownMeasure = difference ? "difference" : ownMeasure;
  const picture = useVoxelPicture(difference ?? volume, shownMeasure, filter);
  const pores = useDrawnPores(dataset, part);

  const subject = use(ChartSubject);
  const otherName = `part ${comparison?.against_part ?? part} of ${comparison?.against_dataset ?? dataset.name}`;
  const otherMark = difference?.simulated && !dataset.simulated ? " (simulated)" : "";
  return (
    <ChartSubject value={difference ? `${subject}, against ${otherName}${otherMark}` : subject}>
      {comparison && <ErrorNotice error={compared.error} retry={() => void compared.refetch()} />}
      <PartViews
        picture={picture}
        measure={shownMeasure}
        offersDifference={!!compared.data && !!comparison}
        pores={pores}
        layer={layer}
        topLayer={allLayers.findLast((summary) => summary.part === part)!.layer}
        isBusy={compared.isLoading}
        regions={<RegionsCard dataset={dataset} allLayers={allLayers} volume={volume} />}
      />
    </ChartSubject>
  );
}

function TwoParts({ dataset, allLayers, volume, other }: Props & { other: DatasetPartRef }) {
  const pores = useDrawnPores(dataset, volume.part);
  const otherPores = useDrawnPores(other, other.part);
  const sideOf = (name: string, volume: PartVolume): Side => ({
    title: other.name === dataset.name ? `Part ${volume.part}` : `Part ${volume.part} of ${name}`,
    subject: markedName({ name, simulated: volume.simulated }),
    volume,
  });
  return (
    <>
      <Loaded query={useVolume(other)} height={640}>
        {(otherVolume) => (
          <SideBySide
            first={{ ...sideOf(dataset.name, volume), pores }}
            second={{ ...sideOf(other.name, otherVolume), pores: otherPores }}
          />
        )}
      </Loaded>
      <RegionsCard dataset={dataset} allLayers={allLayers} volume={volume} />
    </>
  );
}

export function VolumeViews(props: Props) {
  const { process, name } = props.dataset;
  const partRef = { process, name, part: props.volume.part };
  const { comparison } = useComparison(partRef);
  const { isSideBySide } = useWholePartView();
  if (!comparison || !isSideBySide) return <OnePart {...props} />;
  return <TwoParts {...props} other={comparedPart(partRef, comparison)} />;
}

/** What an import of a pore list would do: its pores over the part or the wall, and its report. */
import { useMemo } from "react";
import type { Dataset, PartVolume, PoreImportReport, Schemas } from "../../api/types";
import { agreeing, formatCount, plural } from "../../logic/format";
import { type DrawnPores, poresToDraw } from "../../logic/pores";
import { NO_FILTER } from "../../logic/voxels";
import { useFrames } from "../../state/frames";
import { usePalette } from "../../state/theme";
import { useVolume } from "../../state/wholePart";
import { byLabel } from "../datasets/wallColours";
import { WallMap } from "../datasets/WallViews";
import { Loaded, Notice } from "../ui/States";
import { Facts } from "../ui/Values";
import { Projections } from "../wholePart/Projections";
import { useVoxelPicture } from "../wholePart/voxelPicture";
import { PoreReport } from "./PoreReport";

interface OverlayProps {
  dataset: Dataset;
  pores: DrawnPores;
}

const OverVolume = ({ volume, pores }: { volume: PartVolume; pores: DrawnPores }) => (
  <Projections picture={useVoxelPicture(volume, "excess", NO_FILTER)} pores={pores} showsAllPores />
);

const OverPart = ({ dataset: { process, name }, part, pores }: OverlayProps & { part: string }) => (
  <Loaded query={useVolume({ process, name, part })} height={380}>
    {(volume) => <OverVolume volume={volume} pores={pores} />}
  </Loaded>
);

function OverWall({ dataset, pores }: OverlayProps) {
  const palette = usePalette();
  return (
    <Loaded query={useFrames(dataset)} height={380}>
      {(frames) => <WallMap frames={frames} colours={byLabel(palette)} pores={pores} showsAllPores />}
    </Loaded>
  );
}

const LabelChanges = ({ labels }: { labels: Schemas["LabelCounts"] }) => (
  <div className="stack tight">
    <h3>The frames' labels after the import</h3>
    <Facts
      facts={[
        [
          "Bad",
          `${formatCount(labels.bad)}, of which ${formatCount(labels.were_good)} ${agreeing(labels.were_good, "was", "were")} good before`,
        ],
        ["Good", formatCount(labels.good)],
        ["Stay bad", `${formatCount(labels.kept_bad)}, by another source`],
        [
          "Not scanned",
          `${formatCount(labels.not_scanned)}, which ${agreeing(labels.not_scanned, "keeps its label", "keep their labels")}`,
        ],
      ]}
    />
  </div>
);

export function PorePreview({ dataset, preview }: { dataset: Dataset; preview: PoreImportReport }) {
  const pores = useMemo(() => poresToDraw([preview]), [preview]);
  const isOfFrames = dataset.kind === "porosity";
  return (
    <>
      {preview.replaces && <Notice tone="warn">This replaces the stored list {preview.name}.</Notice>}
      {isOfFrames ? (
        <OverWall dataset={dataset} pores={pores} />
      ) : (
        <OverPart dataset={dataset} part={preview.part!} pores={pores} />
      )}
      <PoreReport list={preview} isOfFrames={isOfFrames} />
      {preview.too_small > 0 && (
        <p className="note">Left out for being below the least size: {plural(preview.too_small, "pore")}.</p>
      )}
      {preview.labels && <LabelChanges labels={preview.labels} />}
    </>
  );
}

/** A part's regions, and what could not be checked for them. */
import { pairs } from "d3-array";
import type { LayerSummary, PartVolume, Region, Schemas } from "../api/types";
import { formatFixed, formatSigned, formatSpan } from "./format";
import { consecutiveRanges, formatRange, formatRanges } from "./layerRanges";
import type { Range } from "./scale";
import type { Box } from "./space";
import { heightsOf } from "./voxels";

export const regionNumbered = ({ regions }: PartVolume, wanted: number | undefined) =>
  regions.find(({ number }) => number === wanted);

/** The first `count` of `regions`, which list the worst first, and all others that are over the limit. */
export const worstRegions = (regions: Region[], count: number) =>
  regions.filter(({ over_limit }, index) => over_limit || index < count);

export const regionBox = ({ extent, first_layer, last_layer }: Region, thickness: number): Box => ({
  x: [extent.left_mm, extent.right_mm],
  y: [extent.bottom_mm, extent.top_mm],
  z: heightsOf(first_layer, last_layer, thickness),
});

export const formatExcess = (share: number) => `${formatSigned(100 * share, 1)}%`;

export const formatExtent = (low: number, high: number) =>
  formatSpan(formatFixed(low, 1), formatFixed(high, 1));

export const formatLayers = ({ first_layer, last_layer }: Pick<Region, "first_layer" | "last_layer">) =>
  formatRange([first_layer, last_layer]);

export type CheckedPart = Pick<Schemas["CheckedPart"], "part" | "unchecked_layers"> & {
  checked_layers?: number;
};

/** A sentence for each gap in the check of `parts`. `layers` are all that the dataset has, in order. */
export function describeGaps(
  parts: CheckedPart[],
  layers: Pick<LayerSummary, "part" | "layer" | "ended">[],
): string[] {
  return parts.flatMap(({ part, checked_layers, unchecked_layers }) => {
    if (checked_layers === 0) return [`Part ${part} was not checked, because it has no cells.`];
    const own = layers.filter((layer) => layer.part === part);
    const present = consecutiveRanges(own.map(({ layer }) => layer));
    const gaps = {
      "for lack of readings with positions": consecutiveRanges(unchecked_layers),
      "because they have not ended": consecutiveRanges(
        own.filter(({ ended }) => !ended).map(({ layer }) => layer),
      ),
      "because the dataset lacks them": pairs(present, ([, below], [above]): Range => [below + 1, above - 1]),
    };
    return Object.entries(gaps).flatMap(([reason, ranges]) =>
      ranges.length > 0
        ? `Layers of part ${part} that were not checked, ${reason}: ${formatRanges(ranges)}.`
        : [],
    );
  });
}

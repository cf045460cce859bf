/** What the views of a whole part share through the URL, with each other and with a layer's charts. */
import { useMemo } from "react";
import type { Region } from "../api/types";
import { afterSwitch, type Comparison, namesAnotherPart } from "../logic/partComparison";
import type { Measure, VoxelFilter } from "../logic/voxels";
import { useViewState } from "./view";
import type { DatasetPartRef } from "./wholePart";

/** The `tab` of a dataset's page that shows the whole part. */
export const WHOLE_PART_TAB = "whole";

/** The change of the URL that selects a region, and the layer of its peak. */
export const regionChange = ({ part, number, peak_layer }: Region) => ({
  part,
  region: number,
  layer: peak_layer,
});

/** The change of the URL that drops what was selected and filtered in other voxels. */
export const NO_SELECTION = { region: null, layer: null, slice: null, threshold: null, show: null };

const OWN_MEASURES = ["excess", "level"] as const;

function useRequestedComparison(): Comparison {
  const view = useViewState();
  return { against_dataset: view.text("against_dataset"), against_part: view.text("against_part") };
}

/** Returns a function that gives the change of the URL from `currentPart` to another part of its dataset. */
export function usePartChange(currentPart: string) {
  const requested = useRequestedComparison();
  // Regions are numbered within their part.
  return (part: string) => ({ ...afterSwitch(requested, currentPart, part), part, region: null });
}

/** What a part is compared with, and the measure that colours it. A URL that names the part itself is ignored. */
export function useComparison(partRef: DatasetPartRef) {
  const requested = useRequestedComparison();
  const comparison = namesAnotherPart(partRef, requested) ? requested : undefined;
  const colour = useViewState().choice("colour", OWN_MEASURES);
  const measure: Measure = colour ?? (comparison ? "difference" : "excess");
  return { comparison, measure };
}

export function useWholePartView() {
  const view = useViewState();
  const threshold = Math.max(0, view.number("threshold") ?? 0);
  const onlyRegions = view.text("show") === "regions";
  const slice = view.number("slice") ?? Infinity;
  const filter = useMemo(
    (): VoxelFilter => ({ threshold, onlyRegions, slice }),
    [threshold, onlyRegions, slice],
  );

  return {
    set: view.set,
    filter,
    /** The measure for a part that is shown without a difference. */
    ownMeasure: view.choice("colour", OWN_MEASURES) ?? "excess",
    isSideBySide: view.text("layout") === "side",
    isToScale: view.text("scale") === "true",
    layer: view.number("layer"),
    region: view.number("region"),
    openLayer: (layer: number) => view.set({ tab: null, layer }, { push: true }),
  };
}

/** Datasets in words. */
import type { Dataset } from "../api/types";
import { formatCount, plural } from "./format";

export const describeContents = ({ kind, frames, labelled, porous, sections, parts }: Dataset) =>
  kind === "porosity"
    ? `${plural(frames, "frame")}, ${formatCount(labelled)} labelled, ${formatCount(porous)} porous`
    : `${plural(sections, "section")} of ${plural(parts, "part")}`;

/** The kinds of data and their titles, as options of a control. */
export const DATA_KIND_OPTIONS = [
  ["porosity", "Melt-pool frames"],
  ["emission", "Emission readings"],
] as const;

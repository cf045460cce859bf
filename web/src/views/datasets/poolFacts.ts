import type { Schemas } from "../../api/types";
import { formatCount, formatFixed, formatQuantity } from "../../logic/format";
import type { Fact } from "../ui/Values";

function describeSize({ length_px, width_px, area_px }: Schemas["MeltPool"]): string {
  if (!area_px) return "Nothing is molten";
  return `${formatFixed(length_px, 1)} × ${formatFixed(width_px, 1)} px, area ${formatCount(area_px)} px²`;
}

export const poolFacts = (pool: Schemas["MeltPool"] | null | undefined): Fact[] => [
  ["Peak", formatQuantity(pool?.peak_c, "°C")],
  ["Melt pool", pool && describeSize(pool)],
];

/** A training label or a CT result, as a form holds it and as it is sent. */
import type { Label } from "../api/types";
import { formatQuantity } from "./format";
import { parseNumber, validateNumber } from "./numbers";

export interface StoredLabel {
  label?: Label | null;
  pore_size_mm?: number | null;
}

/** The form's fields. An empty `label` means no label, and `size` is the typed pore size in mm. */
export interface LabelDraft {
  label: Label | "";
  size: string;
}

export interface LabelChange {
  label: Label | null;
  /** Null clears the size. */
  pore_size_mm?: number | null;
}

export function draftOf({ label, pore_size_mm }: StoredLabel): LabelDraft {
  const size = pore_size_mm == null ? "" : String(Number(pore_size_mm.toPrecision(4)));
  return { label: label ?? "", size };
}

export const PORE_SIZES_MM = { min: 0, max: 100 };

export const hasInvalidSize = ({ label, size }: LabelDraft) =>
  label === "bad" && validateNumber(size, PORE_SIZES_MM) !== undefined;

/** Undefined if there is nothing to save. An untouched size is left out, which keeps all its digits. */
export function labelChange(stored: StoredLabel, draft: LabelDraft): LabelChange | undefined {
  const before = draftOf(stored);
  const hasNewSize = draft.label === "bad" && draft.size.trim() !== before.size;
  if (hasNewSize) return { label: "bad", pore_size_mm: parseNumber(draft.size) ?? null };
  return draft.label === before.label ? undefined : { label: draft.label || null };
}

export function ctResultText({ label, pore_size_mm }: StoredLabel): string {
  if (!label) return "CT result withdrawn";
  if (label === "good") return "CT: no pore";
  return pore_size_mm == null ? "CT: pore" : `CT: pore of ${formatQuantity(pore_size_mm, "mm")}`;
}

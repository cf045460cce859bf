/** What the forms for a run and for a study have in common: the data, the preset and the changes to it. */
import { useState } from "react";
import type { Dataset, ModelKind, Run } from "../api/types";
import { MODEL_KINDS } from "../logic/runs";
import { type Edits, editsFrom, overridesOf } from "../logic/settings";
import { usePreset } from "./runs";
import { useViewState } from "./view";

export const PRESETS = ["default", "paper"] as const;

interface TrainingStart {
  /** A run whose settings are taken over. */
  from?: Run;
  /** Fixed by a study's design. */
  kind?: ModelKind;
  preset?: (typeof PRESETS)[number];
}

/** The offered datasets that the URL names. If it names none and only one is offered, that one. */
function chosenDatasets(offered: string[], named: string[] | undefined): string[] {
  if (named) return named.filter((name) => offered.includes(name));
  return offered.length === 1 ? offered : [];
}

export function useTraining(allDatasets: Dataset[], start: TrainingStart) {
  const view = useViewState();
  const named = view.list("dataset");
  const kind =
    start.kind ??
    view.choice("kind", MODEL_KINDS) ??
    allDatasets.find(({ name }) => name === named?.[0])?.kind ??
    allDatasets[0]?.kind ??
    "porosity";
  const offered = allDatasets.filter((dataset) => dataset.kind === kind);
  const names = offered.map(({ name }) => name);
  const datasets = chosenDatasets(names, named);

  const presetName =
    start.preset ??
    view.choice("preset", PRESETS) ??
    PRESETS.find((name) => name === start.from?.params.preset) ??
    "default";
  const preset = usePreset(kind, presetName);
  // Edits belong to the preset that they were made to.
  const scope = `${kind}/${presetName}`;
  const [scopedEdits, setScopedEdits] = useState({ scope, edits: editsFrom(start.from?.params ?? {}) });
  const edits = scopedEdits.scope === scope ? scopedEdits.edits : {};
  const changed = overridesOf(preset.data ?? {}, edits);
  return {
    kind,
    offered,
    datasets,
    presetName,
    preset,
    edits,
    changed,
    setEdits: (edits: Edits) => setScopedEdits({ scope, edits }),
    config: { ...changed, preset: presetName },
  };
}

export type Training = ReturnType<typeof useTraining>;

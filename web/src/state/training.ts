/** What the forms for a run and for a study have in common: the data, the preset and the changes to it. */
import { useState } from "react";
import type { Dataset, Kind, Run } from "../api/types";
import { changes, type Edits, editsFrom } from "../logic/settings";
import { usePreset } from "./runs";
import { useView } from "./view";

export const PRESETS = ["default", "paper"] as const;

interface Start {
  /** A run whose settings are taken over. */
  from?: Run;
  /** Fixed by a study's design. */
  kind?: Kind;
  preset?: (typeof PRESETS)[number];
}

export function useTraining(all: Dataset[], start: Start) {
  const view = useView();
  const named = view.list("dataset");
  const kind =
    start.kind ??
    view.choice("kind", ["porosity", "emission"]) ??
    all.find(({ name }) => name === named?.[0])?.kind ??
    all[0]?.kind ??
    "porosity";
  const offered = all.filter((dataset) => dataset.kind === kind);
  const names = offered.map(({ name }) => name);
  const datasets = named ? named.filter((name) => names.includes(name)) : names.length === 1 ? names : [];

  const presetName =
    start.preset ??
    view.choice("preset", PRESETS) ??
    PRESETS.find((name) => name === start.from?.params.preset) ??
    "default";
  const preset = usePreset(kind, presetName);
  // Edits belong to the preset that they were made to.
  const scope = `${kind}/${presetName}`;
  const [made, setMade] = useState({ scope, edits: editsFrom(start.from?.params ?? {}) });
  const edits = made.scope === scope ? made.edits : {};
  const changed = changes(preset.data ?? {}, edits);
  return {
    ...{ kind, offered, datasets, presetName, preset, edits, changed },
    setEdits: (edits: Edits) => setMade({ scope, edits }),
    config: { ...changed, preset: presetName },
  };
}

export type Training = ReturnType<typeof useTraining>;

/** What the import form holds, and the request that follows from it. */
import { useMemo, useState } from "react";
import type { ModelKind } from "../api/types";
import { DEMO } from "../logic/demo";
import { guessKind, planFiles, suggestedName } from "../logic/importFiles";
import type { OptionTexts } from "../logic/importOptions";
import { useDatasets } from "./datasets";
import type { ImportFile, ImportRequest } from "./imports";
import { useProcess, useViewState } from "./view";

export interface ImportDraft {
  files: ImportFile[];
  /** The paths whose files were replaced by the latest choice. */
  replaced: string[];
  /** Undefined until the user types one. */
  name?: string;
  /** Undefined until the user chooses one. */
  kind?: ModelKind;
  /** What a dry run found inside an archive. */
  kindInArchive?: ModelKind;
  simulated: boolean;
  options: OptionTexts;
}

export function useImportDraft() {
  const process = useProcess();
  const linkedName = useViewState().text("dataset");
  const [draft, setDraft] = useState<ImportDraft>({
    files: [],
    replaced: [],
    name: linkedName,
    simulated: false,
    options: {},
  });

  // A selection can have tens of thousands of files, so it is not gone through at each keystroke.
  const guessed = useMemo(() => {
    const paths = draft.files.map(({ path }) => path);
    return { name: suggestedName(paths), kind: guessKind(paths) };
  }, [draft.files]);
  const shownName = draft.name ?? guessed.name;
  // An old dataset may have a space at an end of its name, and a link to it must still add to it.
  const name = shownName === linkedName ? shownName : shownName.trim();
  const existing = useDatasets(process).data?.find((dataset) => dataset.name === name);
  const knownKind = draft.kind ?? guessed.kind ?? existing?.kind ?? draft.kindInArchive;
  const kind = knownKind ?? "porosity";
  const planned = useMemo(() => planFiles(draft.files, kind), [draft.files, kind]);
  const files = useMemo(() => planned.filter(({ role }) => role !== "unused"), [planned]);

  const simulated = draft.simulated || process === DEMO;
  const request: ImportRequest = { process, name, kind, files, simulated, options: draft.options };
  return { draft, setDraft, request, planned, shownName, existing, isKindKnown: knownKind !== undefined };
}

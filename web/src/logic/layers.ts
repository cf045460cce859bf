/** Which layer to show, and its sections beside what was expected of them. */
import { greatest } from "d3-array";
import type { Band, LayerSummary, Section } from "../api/types";

type LayerId = Pick<LayerSummary, "part" | "layer">;

export const isSameLayer = (a: LayerId, b: LayerId) => a.part === b.part && a.layer === b.layer;

/** Of several parts at one height, the last is taken to be scanned last. */
const highest = (layers: LayerSummary[]) => greatest(layers.toReversed(), ({ layer }) => layer);

/** The layer under the beam. `head` is the layer of the latest section event. */
export function currentLayer(layers: LayerSummary[], head: LayerId | undefined): LayerSummary | undefined {
  const scanned = head && layers.find((layer) => isSameLayer(layer, head));
  if (!scanned) return highest(layers);
  // A layer without sections sends no section event. Move on to it anyway, or a dead sensor would leave
  // the view on the last healthy layer.
  const top = highest(layers.filter(({ part }) => part === scanned.part));
  return top?.sections === 0 ? top : scanned;
}

/** Whether a layer can have a preview. The server may still reject the layers below as unfit. */
export const hasEndedLayerBelow = (layers: LayerSummary[], target: LayerId) =>
  layers.some(
    ({ part, layer, ended, sections }) =>
      part === target.part && layer < target.layer && ended && sections > 0,
  );

/**
 * What is expected of each section of the whole layer. A scanned section keeps the band that it was judged
 * by, and the preview gives the rest.
 */
export function expectedBands(sections: Pick<Section, "expected">[], preview: Band[]): (Band | null)[] {
  const length = Math.max(sections.length, preview.length);
  return Array.from({ length }, (_, target) => {
    const section = sections[target];
    return (section ? section.expected : preview[target]) ?? null;
  });
}

/** Which layer to show, and its sections beside what was expected of them. */
import { greatest } from "d3-array";
import type { Band, LayerSummary, Section } from "../api/types";

type LayerId = Pick<LayerSummary, "part" | "layer">;

export const isSameLayer = (a: LayerId, b: LayerId) => a.part === b.part && a.layer === b.layer;

/** Of several parts at one height, the last is taken to be scanned last. */
const highest = (layers: LayerSummary[]) => greatest(layers.toReversed(), ({ layer }) => layer);

/** The layer under the beam. `head` is the latest section that an event has told of. */
export function currentLayer(layers: LayerSummary[], head: LayerId | undefined): LayerSummary | undefined {
  const heard = head && layers.find((layer) => isSameLayer(layer, head));
  if (!heard) return highest(layers);
  // A layer without sections sends no such event, and a dead sensor must not leave the view on a healthy layer.
  const top = highest(layers.filter(({ part }) => part === heard.part));
  return top?.sections === 0 ? top : heard;
}

/** Whether asking for a preview is of any use. The server may still find the layers below unfit. */
export const hasEndedLayerBelow = (layers: LayerSummary[], at: LayerId) =>
  layers.some(
    ({ part, layer, ended, sections }) => part === at.part && layer < at.layer && ended && sections > 0,
  );

/**
 * What is expected of each section of the whole layer. A scanned section keeps the band that it was judged by,
 * and the preview gives the rest.
 */
export function expectedBands(sections: Pick<Section, "expected">[], preview: Band[]): (Band | null)[] {
  const length = Math.max(sections.length, preview.length);
  return Array.from({ length }, (_, at) => {
    const section = sections[at];
    return (section ? section.expected : preview[at]) ?? null;
  });
}

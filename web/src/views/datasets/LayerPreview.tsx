import { mean } from "d3-array";
import type { Preview } from "../../api/types";
import { capitalised, formatCount, formatFixed, formatPercent, plural } from "../../logic/format";
import { describeMethod } from "../../logic/monitoring";
import { type LayerRef, usePreview } from "../../state/emission";
import { PreviewChart } from "../charts/SectionCharts";
import { SimulatedBadge } from "../ui/Badge";
import { Card } from "../ui/Page";
import { EmptyState, Loaded } from "../ui/States";
import { Facts } from "../ui/Values";

function Content({ preview: { sections, layers_below, coverage, model, monitoring } }: { preview: Preview }) {
  const level = mean(sections, (band) => band.mean);
  const calibration = model ? "" : " No model has calibrated it.";
  return (
    <>
      <PreviewChart bands={sections} height={320} />
      <Facts
        facts={[
          ["Expected sections", formatCount(sections.length)],
          ["Expected level", formatFixed(level, 1)],
          ["Based on", `${plural(layers_below, "layer")} below`],
          ["Band", `Meant to hold ${formatPercent(coverage, 0)} of the sections.${calibration}`],
          ["Would be monitored by", describeMethod(monitoring)],
          ["Only partly, because", monitoring.reason && capitalised(monitoring.reason)],
        ]}
      />
    </>
  );
}

/** What a layer should read, before it is scanned. */
export function LayerPreview({ layerRef }: { layerRef: LayerRef }) {
  const preview = usePreview(layerRef);
  return (
    <Card
      title={`Preview of layer ${layerRef.layer}`}
      badges={<SimulatedBadge when={preview.data?.simulated} />}
      actions={<span className="note">Not scanned yet</span>}
    >
      <Loaded query={preview} height={470}>
        {(preview) =>
          preview ? (
            <Content preview={preview} />
          ) : (
            <EmptyState title="No preview">
              It needs a recently ended layer of this part, scanned with the same power and speed.
            </EmptyState>
          )
        }
      </Loaded>
    </Card>
  );
}

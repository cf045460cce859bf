import { mean } from "d3-array";
import type { Preview } from "../../api/types";
import { capitalised, count, fixed, percent, plural } from "../../logic/format";
import { methodOf } from "../../logic/monitoring";
import { type LayerRef, usePreview } from "../../state/emission";
import { PreviewChart } from "../charts/SectionCharts";
import { Simulated } from "../ui/Badge";
import { Facts } from "../ui/Figures";
import { Card } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";

function Content({ preview: { sections, layers_below, coverage, model, monitoring } }: { preview: Preview }) {
  const level = mean(sections, (band) => band.mean);
  const calibration = model ? "" : " No model has calibrated it.";
  return (
    <>
      <PreviewChart bands={sections} height={320} />
      <Facts
        facts={[
          ["Expected sections", count(sections.length)],
          ["Expected level", fixed(level, 1)],
          ["Based on", `${plural(layers_below, "layer")} below`],
          ["Band", `Meant to hold ${percent(coverage, 0)} of the sections.${calibration}`],
          ["Would be monitored by", methodOf(monitoring)],
          ["Only partly, because", monitoring.reason && capitalised(monitoring.reason)],
        ]}
      />
    </>
  );
}

/** What a layer should read, before it is scanned. */
export function LayerPreview({ at }: { at: LayerRef }) {
  const preview = usePreview(at);
  return (
    <Card
      title={`Preview of layer ${at.layer}`}
      badges={<Simulated when={preview.data?.simulated} />}
      actions={<span className="note">Not scanned yet</span>}
    >
      <Loaded query={preview} height={470}>
        {(preview) =>
          preview ? (
            <Content preview={preview} />
          ) : (
            <Empty title="No preview">
              It needs a recently ended layer of this part, scanned with the same power and speed.
            </Empty>
          )
        }
      </Loaded>
    </Card>
  );
}

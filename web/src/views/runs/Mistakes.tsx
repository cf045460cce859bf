import { useQueries } from "@tanstack/react-query";
import { useState } from "react";
import type { FramePrediction } from "../../api/artifacts";
import type { ColourScale } from "../../logic/colour";
import { count, fixed } from "../../logic/format";
import { rangeOf } from "../../logic/scale";
import { namedFrameQuery } from "../../state/frames";
import { Thumbnail } from "../charts/FrameView";
import { ColourBar } from "../charts/Legend";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Page";
import { Empty, Skeleton } from "../ui/States";
import { To } from "../ui/To";

const AT_A_TIME = 8;

interface Props {
  process: string;
  frames: FramePrediction[];
  threshold: number | undefined;
}

export function Mistakes({ process, frames, threshold }: Props) {
  const [limit, setLimit] = useState(AT_A_TIME);
  const shown = frames.slice(0, limit);
  const pictures = useQueries({
    queries: shown.map(({ dataset, name }) => namedFrameQuery({ process, name: dataset }, name)),
  });
  const loaded = pictures.flatMap(({ data }) => data ?? []);
  // One scale for all, so that a colour means the same in each. Levels and °C cannot share one.
  const isCelsius = loaded[0]?.is_celsius;
  const scale: ColourScale = {
    ramp: "inferno",
    range: rangeOf(loaded.flatMap(({ is_celsius, range }) => (is_celsius === isCelsius ? range : []))),
  };
  return (
    <Card
      title="Frames that it got wrong"
      badges={
        <span className="muted">
          {count(frames.length)}
          {threshold !== undefined && ` at the threshold ${fixed(threshold, 3)}`}
        </span>
      }
      actions={
        loaded.length > 0 && <ColourBar label={isCelsius ? "Temperature (°C)" : "Level"} scale={scale} />
      }
    >
      {frames.length === 0 && <Empty title="None">No pore was missed, and there was no false alarm.</Empty>}
      <ul className="gallery">
        {shown.map(({ dataset, name, layer, label, probability, verdict }, at) => {
          const { data, isPending } = pictures[at]!;
          return (
            <li key={`${dataset}/${name}`}>
              {data ? (
                <To
                  path={["datasets", dataset]}
                  view={{ process, frame: data.id }}
                  className="clipped"
                  title={name}
                >
                  <Thumbnail
                    rows={data.rows}
                    scale={data.is_celsius === isCelsius ? scale : { ...scale, range: data.range }}
                    label="Frame"
                  />
                  {name}
                </To>
              ) : (
                <span className="clipped">
                  {isPending ? <Skeleton height="auto" /> : <span className="gone note">Not available</span>}
                  {name}
                </span>
              )}
              <span className="note">
                {layer !== null && `Layer ${layer}, `}p = {fixed(probability, 3)}
              </span>
              <span>
                <Badge tone={label === "bad" ? "bad" : "warn"}>
                  {label === "good"
                    ? "False alarm"
                    : verdict === "undecidable"
                      ? "Undecidable pore"
                      : "Missed pore"}
                </Badge>
              </span>
            </li>
          );
        })}
      </ul>
      {frames.length > limit && (
        <div className="row more">
          <Button onClick={() => setLimit(limit + 2 * AT_A_TIME)}>Show more</Button>
        </div>
      )}
    </Card>
  );
}

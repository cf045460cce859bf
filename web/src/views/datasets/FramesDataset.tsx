import { useMemo } from "react";
import type { Dataset, Frame } from "../../api/types";
import { colourOf, type ColourScale } from "../../logic/colour";
import { count, figure, plural, quantity } from "../../logic/format";
import { robustRange } from "../../logic/readings";
import { layOut } from "../../logic/wall";
import { useHeldOutScores } from "../../state/artifacts";
import { useFrames } from "../../state/frames";
import { usePalette } from "../../state/theme";
import { useView } from "../../state/view";
import { CellMap } from "../charts/CellMap";
import { ColourBar, Legend } from "../charts/Legend";
import { Segments } from "../ui/Fields";
import { Card } from "../ui/Page";
import { Stepper } from "../ui/Slider";
import { Loaded, Notice } from "../ui/States";
import { To } from "../ui/To";
import { FramePanel } from "./FramePanel";

const COLOURINGS = [
  ["label", "Label"],
  ["score", "Score"],
  ["temperature", "Temperature"],
] as const;

const SCORE: ColourScale = { ramp: "viridis", range: [0, 1] };

function Wall({ dataset, frames }: { dataset: Dataset; frames: Frame[] }) {
  const [view, palette] = [useView(), usePalette()];
  const by = view.choice("colour", ["score", "temperature"]) ?? "label";
  const scores = useHeldOutScores(dataset, by === "score");
  const wall = useMemo(() => layOut(frames), [frames]);
  const heat = useMemo(
    (): ColourScale => ({
      ramp: "inferno",
      range: robustRange(frames.flatMap(({ melt_pool }) => melt_pool?.peak_c ?? [])),
    }),
    [frames],
  );
  const index = Math.max(
    0,
    frames.findIndex(({ id }) => id === view.number("frame")),
  );
  const frame = frames[index]!;

  const scoreOf = ({ name }: Frame) => scores.data?.probabilities.get(name);
  const colour = ({ item }: { item: Frame }) => {
    if (by === "label") return palette[item.label ?? "absent"];
    const value = by === "score" ? scoreOf(item) : item.melt_pool?.peak_c;
    return value == null ? palette.absent : colourOf(value, by === "score" ? SCORE : heat);
  };
  const tip = ({ item }: { item: Frame }) => (
    <>
      <strong className="clipped">{item.name}</strong>
      <span>
        {item.label ? `Labelled ${item.label}` : "Unlabelled"}, peak {quantity(item.melt_pool?.peak_c, "°C")}
      </span>
      {scoreOf(item) != null && <span>Probability of a pore: {figure(scoreOf(item))}</span>}
    </>
  );
  const square = (label: string, colour: string) => ({ label, colour, mark: "square" as const });
  return (
    <div className="split">
      <Card
        title="Wall map"
        actions={
          <Segments
            label="Colour by"
            value={by}
            options={COLOURINGS}
            onChange={(colour) => view.set({ colour })}
          />
        }
      >
        <CellMap
          {...wall}
          label="Wall map of frames by position and layer"
          shape="tiles"
          height={Math.min(560, Math.max(260, 60 + 24 * dataset.layers))}
          colour={colour}
          tip={tip}
          selected={wall.cells.find(({ item }) => item === frame)}
          onSelect={({ item }) => view.set({ frame: item.id })}
        />
        {by === "label" && (
          <Legend
            keys={[
              square("Good", palette.good),
              square("Bad (porous)", palette.bad),
              square("Unlabelled", palette.absent),
            ]}
          />
        )}
        {by === "temperature" &&
          (frames.some(({ melt_pool }) => melt_pool) ? (
            <ColourBar label="Peak temperature (°C)" scale={heat} />
          ) : (
            <Notice tone="info">These pictures have no temperature scale.</Notice>
          ))}
        {by === "score" && (
          <Loaded query={scores} height={28}>
            {(found) =>
              found ? (
                <div>
                  <ColourBar label="Probability of a pore" scale={SCORE} />
                  <p className="note">
                    Held-out predictions of the run <To path={["runs", found.run.id]}>{found.run.name}</To>.
                    Frames outside its test set are grey.
                  </p>
                </div>
              ) : (
                <Notice tone="info">
                  No run has scored these frames. Train a model on this dataset to see its held-out scores
                  here.
                </Notice>
              )
            }
          </Loaded>
        )}
        {wall.unplaced > 0 && (
          <p className="note">
            Not on the map for want of a layer: {plural(wall.unplaced, "frame")}. The slider reaches all.
          </p>
        )}
        <Stepper
          label="Frame"
          index={index}
          length={frames.length}
          textOf={(at) => `${count(at + 1)} of ${count(frames.length)}`}
          onChange={(at) => view.set({ frame: frames[at]!.id })}
        />
      </Card>
      <FramePanel dataset={dataset} frame={frame} />
    </div>
  );
}

export const FramesDataset = ({ dataset }: { dataset: Dataset }) => (
  <Loaded query={useFrames(dataset)} height={560}>
    {(frames) => frames.length > 0 && <Wall dataset={dataset} frames={frames} />}
  </Loaded>
);

import { sum } from "d3-array";
import type { Dataset, Kind, RegisteredModel } from "../../api/types";
import { capitalised, count, plural } from "../../logic/format";
import { useVerdicts } from "../../state/verdicts";
import { useProcess } from "../../state/view";
import { Tile, Tiles } from "../ui/Figures";
import { To } from "../ui/To";

export function Summary({ datasets, models }: { datasets: Dataset[]; models: RegisteredModel[] }) {
  const queue = useVerdicts({ process: useProcess(), flagged: true, reviewed: false });
  const champion = (kind: Kind) => {
    const model = models.find((model) => model.kind === kind && model.process && "champion" in model.aliases);
    return (
      <Tile
        title={`${capitalised(kind)} champion`}
        note={model ? <To path={["models", model.name]}>{model.name}</To> : "Train and promote one"}
      >
        {model ? `Version ${model.aliases.champion}` : "None"}
      </Tile>
    );
  };
  const contents = [
    plural(
      sum(datasets, ({ frames }) => frames),
      "frame",
    ),
    plural(
      sum(datasets, ({ sections }) => sections),
      "section",
    ),
  ];
  return (
    <Tiles>
      <Tile title="Datasets" note={<To path={["datasets"]}>{contents.join(", ")}</To>}>
        {count(datasets.length)}
      </Tile>
      {champion("porosity")}
      {champion("emission")}
      <Tile title="Frames to review" note={<To path={["monitor", "review"]}>Review queue</To>}>
        {queue.data ? count(queue.data.length) + (queue.hasNextPage ? "+" : "") : "…"}
      </Tile>
    </Tiles>
  );
}

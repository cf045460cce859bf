import { sum } from "d3-array";
import type { Dataset, ModelKind, RegisteredModel } from "../../api/types";
import { capitalised, formatCount, formatLoadedCount, plural } from "../../logic/format";
import { useVerdicts } from "../../state/verdicts";
import { useProcess } from "../../state/view";
import { AppLink } from "../ui/AppLink";
import { Tile, Tiles } from "../ui/Values";

export function Summary({ datasets, models }: { datasets: Dataset[]; models: RegisteredModel[] }) {
  const queue = useVerdicts({ process: useProcess(), flagged: true, reviewed: false });
  const champion = (kind: ModelKind) => {
    const model = models.find((model) => model.kind === kind && model.process && "champion" in model.aliases);
    return (
      <Tile
        title={`${capitalised(kind)} champion`}
        note={model ? <AppLink path={["models", model.name]}>{model.name}</AppLink> : "Train and promote one"}
      >
        {model ? `Version ${model.aliases.champion}` : "None"}
      </Tile>
    );
  };
  const frames = sum(datasets, (dataset) => dataset.frames);
  const sections = sum(datasets, (dataset) => dataset.sections);
  const contents = `${plural(frames, "frame")}, ${plural(sections, "section")}`;
  return (
    <Tiles>
      <Tile title="Datasets" note={<AppLink path={["datasets"]}>{contents}</AppLink>}>
        {formatCount(datasets.length)}
      </Tile>
      {champion("porosity")}
      {champion("emission")}
      <Tile title="Frames to review" note={<AppLink path={["monitor", "review"]}>Review queue</AppLink>}>
        {queue.data ? formatLoadedCount(queue.data.length, queue.hasNextPage) : "…"}
      </Tile>
    </Tiles>
  );
}

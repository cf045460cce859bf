/** The regions of one part or of all parts. Each row selects its region in the other views. */
import { Link } from "react-router";
import type { Dataset, LayerSummary, PartVolume, Region } from "../../api/types";
import { urlOf } from "../../api/urls";
import { describeGaps } from "../../logic/regions";
import { useProcessSettings } from "../../state/processes";
import { useViewState } from "../../state/view";
import { useRegions } from "../../state/wholePart";
import { regionChange, usePartChange } from "../../state/wholePartView";
import { SimulatedBadge } from "../ui/Badge";
import { ExportLinks } from "../ui/ExportLinks";
import { SegmentedControl } from "../ui/Fields";
import { Card } from "../ui/Page";
import { Loaded } from "../ui/States";
import { RegionTable } from "./RegionTable";

const SCOPES = [
  ["part", "This part"],
  ["all", "All parts"],
] as const;

interface Props {
  dataset: Dataset;
  allLayers: LayerSummary[];
  volume: PartVolume;
}

/** The table's props that link it to the URL. A second click on a region unselects it. */
export function useRegionLinks(currentPart: string) {
  const view = useViewState();
  const partChange = usePartChange(currentPart);
  const selecting = (region: Region) => ({ ...partChange(region.part), ...regionChange(region) });
  const isCurrent = ({ part, number }: Region) => part === currentPart && number === view.number("region");
  const linkTo = (region: Region) => (
    <Link replace to={{ search: view.searchWith(isCurrent(region) ? { region: null } : selecting(region)) }}>
      {region.part === currentPart
        ? `Region ${region.number}`
        : `Part ${region.part}, region ${region.number}`}
    </Link>
  );
  return { isCurrent, linkTo };
}

function OfThisPart({ dataset, allLayers, volume }: Props) {
  return (
    <RegionTable
      regions={volume.regions}
      gaps={describeGaps([volume], allLayers)}
      limit_mm3={useProcessSettings(dataset.process)?.max_region_mm3}
      {...useRegionLinks(volume.part)}
    />
  );
}

function OfAllParts({ dataset, allLayers, volume }: Props) {
  const links = useRegionLinks(volume.part);
  return (
    <Loaded query={useRegions(dataset)} height={300}>
      {({ items, total, parts, max_region_mm3 }) => (
        <RegionTable
          regions={items}
          total={total}
          gaps={describeGaps(parts, allLayers)}
          limit_mm3={max_region_mm3}
          {...links}
        />
      )}
    </Loaded>
  );
}

export function RegionsCard(props: Props) {
  const { dataset, volume } = props;
  const view = useViewState();
  const scope = view.choice("regions", ["all"]) ?? "part";
  const query = {
    process: dataset.process,
    dataset: dataset.name,
    part: scope === "all" ? undefined : volume.part,
  };
  const actions = (
    <>
      {dataset.parts > 1 && (
        <SegmentedControl
          label="Regions of"
          value={scope}
          options={SCOPES}
          onChange={(regions) => view.set({ regions })}
        />
      )}
      <ExportLinks
        what="regions"
        url={(format) => urlOf("get", "/api/v1/exports/regions", { query: { ...query, format } })}
      />
    </>
  );
  return (
    <Card title="Regions" badges={<SimulatedBadge when={dataset.simulated} />} actions={actions}>
      {scope === "all" ? <OfAllParts {...props} /> : <OfThisPart {...props} />}
    </Card>
  );
}

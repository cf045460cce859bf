import { useExperiments } from "../../state/runs";

export const ExperimentName = ({ id }: { id: number }) =>
  useExperiments().data?.find((experiment) => experiment.id === id)?.name ?? id;

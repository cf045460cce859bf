import { EmptyState } from "../ui/States";

export const EmptyDataset = () => (
  <EmptyState title="This dataset is empty">
    Add files to it. If an import is running, its data shows here once all of it is stored.
  </EmptyState>
);

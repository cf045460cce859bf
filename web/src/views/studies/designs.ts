import type { Kind, Schemas } from "../../api/types";

interface Design {
  title: string;
  about: string;
  kind?: Kind;
  preset?: "paper";
}

export const DESIGNS: Record<Schemas["Design"], Design> = {
  sweep: { title: "Sweep", about: "Your own grid or random search." },
  "porosity-cv": {
    title: "Cross-validation",
    about: "Five-fold porosity scores, with intervals.",
    kind: "porosity",
  },
  "porosity-paper": {
    title: "Porosity paper",
    about: "Its tables 1 to 5. Run the dataset's solver first.",
    kind: "porosity",
    preset: "paper",
  },
  "emission-paper": {
    title: "Emission paper",
    about: "Its tables 4 to 11.",
    kind: "emission",
    preset: "paper",
  },
  comparison: { title: "Comparison", about: "A table of existing runs." },
};

/** Which roles may do what. The dashboard uses this only to disable controls: the service enforces it. */
import type { Role } from "../api/types";

/** `upload` is importing files and trying a frame. `label` is setting training labels. */
export type Permission = "upload" | "label" | "ingest" | "review" | "train" | "admin";

const ROLES_WITH: Record<Permission, Role[]> = {
  upload: ["ingest", "review", "train", "submit", "admin"],
  label: ["review", "train", "submit", "admin"],
  ingest: ["ingest", "submit", "admin"],
  review: ["review", "submit", "admin"],
  train: ["train", "submit", "admin"],
  admin: ["admin"],
};

export const hasPermission = (role: Role, permission: Permission) => ROLES_WITH[permission].includes(role);

const alternatives = new Intl.ListFormat("en-GB", { type: "disjunction" });

export const requirementOf = (permission: Permission) =>
  `This needs a key with the role ${alternatives.format(ROLES_WITH[permission])}`;

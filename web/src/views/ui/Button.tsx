import type { LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { Link } from "react-router";
import type { Role } from "../../api/types";
import { useMay } from "../../state/session";

export interface Look {
  look?: "primary" | "danger" | "quiet";
  icon?: LucideIcon;
  /** The least role that may press it. Others see it disabled, with the reason. */
  needs?: Role;
  /** Names a button that shows only its icon. */
  label?: string;
}

const classOf = ({ look, label }: Look) => ["button", look, label && "icon"].filter(Boolean).join(" ");

export function Button({
  look,
  icon: Icon,
  needs,
  label,
  children,
  ...rest
}: Look & ComponentProps<"button">) {
  const may = useMay(needs ?? "read") || !needs;
  return (
    <button
      type="button"
      className={classOf({ look, label })}
      aria-label={label}
      title={may ? label : `This needs a key with the role ${needs}`}
      {...rest}
      disabled={rest.disabled || !may}
    >
      {Icon && <Icon aria-hidden />}
      {children}
    </button>
  );
}

export function LinkButton({ to, children, ...look }: Look & { to: string; children: ReactNode }) {
  const Icon = look.icon;
  if (!useMay(look.needs ?? "read")) return <Button {...look}>{children}</Button>;
  return (
    <Link to={to} className={classOf(look)}>
      {Icon && <Icon aria-hidden />}
      {children}
    </Link>
  );
}

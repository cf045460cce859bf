import type { LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { Link } from "react-router";
import { type Permission, requirementOf } from "../../logic/roles";
import { useMay } from "../../state/session";

export interface Look {
  look?: "primary" | "danger" | "quiet";
  icon?: LucideIcon;
  /** A key without this permission sees it disabled, with the reason. */
  needs?: Permission;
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
  const may = useMay(needs);
  return (
    <button
      type="button"
      className={classOf({ look, label })}
      aria-label={label}
      title={needs && !may ? requirementOf(needs) : label}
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
  if (!useMay(look.needs)) return <Button {...look}>{children}</Button>;
  return (
    <Link to={to} className={classOf(look)}>
      {Icon && <Icon aria-hidden />}
      {children}
    </Link>
  );
}

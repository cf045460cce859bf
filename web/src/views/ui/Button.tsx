import type { LucideIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { Link } from "react-router";
import { type Permission, requirementOf } from "../../logic/roles";
import { useHasPermission } from "../../state/session";

export interface ButtonOptions {
  variant?: "primary" | "danger" | "quiet";
  icon?: LucideIcon;
  /** For a user without this permission, the button is disabled and its tooltip says why. */
  permission?: Permission;
  /** The accessible name of a button that shows only its icon. */
  label?: string;
}

const classOf = ({ variant, label }: ButtonOptions) =>
  ["button", variant, label && "icon"].filter(Boolean).join(" ");

export function Button({
  variant,
  icon: Icon,
  permission,
  label,
  children,
  ...rest
}: ButtonOptions & ComponentProps<"button">) {
  const isAllowed = useHasPermission(permission);
  return (
    <button
      type="button"
      className={classOf({ variant, label })}
      aria-label={label}
      title={permission && !isAllowed ? requirementOf(permission) : label}
      {...rest}
      disabled={rest.disabled || !isAllowed}
    >
      {Icon && <Icon aria-hidden />}
      {children}
    </button>
  );
}

export function LinkButton({
  to,
  children,
  ...variant
}: ButtonOptions & { to: string; children: ReactNode }) {
  const Icon = variant.icon;
  if (!useHasPermission(variant.permission)) return <Button {...variant}>{children}</Button>;
  return (
    <Link to={to} className={classOf(variant)}>
      {Icon && <Icon aria-hidden />}
      {children}
    </Link>
  );
}

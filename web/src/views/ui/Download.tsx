import { Download as Icon } from "lucide-react";
import type { ReactNode } from "react";

interface Props {
  href: string;
  /** The file's name, where the service gives none. */
  name?: string;
  /** Says in full what is downloaded. */
  label: string;
  children?: ReactNode;
}

export const Download = ({ href, name = "", label, children }: Props) => (
  <a
    className={`button quiet ${children ? "" : "icon"}`}
    href={href}
    download={name}
    aria-label={label}
    title={label}
  >
    <Icon aria-hidden />
    {children}
  </a>
);

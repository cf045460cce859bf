/** The layout of a page: its header, tabs and cards. */
import { ChevronLeft } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { Link } from "react-router";
import { capitalised } from "../../logic/format";
import { AppLink } from "./AppLink";

interface HeaderProps {
  title: string;
  /** The list that this page is an item of. */
  parent?: string[];
  badges?: ReactNode;
  description?: ReactNode;
  /** Its actions. */
  children?: ReactNode;
}

export function PageHeader({ title, parent, badges, description, children }: HeaderProps) {
  useEffect(() => {
    document.title = `${title} · Meltwatch`;
  }, [title]);
  return (
    <header className="page-header">
      <div>
        {parent && (
          <AppLink path={parent} className="back screen-only">
            <ChevronLeft aria-hidden />
            {capitalised(parent.at(-1)!)}
          </AppLink>
        )}
        <div className="row">
          <h1>{title}</h1>
          {badges}
        </div>
        {description && <p className="muted">{description}</p>}
      </div>
      <div className="row">{children}</div>
    </header>
  );
}

export const Tabs = ({
  label,
  tabs,
}: {
  label: string;
  tabs: { title: string; to: string; isCurrent: boolean }[];
}) => (
  <nav className="tabs" aria-label={label}>
    {tabs.map(({ title, to, isCurrent }) => (
      <Link key={title} to={to} aria-current={isCurrent ? "page" : undefined}>
        {title}
      </Link>
    ))}
  </nav>
);

interface CardProps {
  title?: string;
  badges?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export const Card = ({ title, badges, actions, children }: CardProps) => (
  <section className="card" aria-label={title}>
    {title && (
      <header>
        <div className="row">
          <h2>{title}</h2>
          {badges}
        </div>
        {actions && <div className="row">{actions}</div>}
      </header>
    )}
    <div className="card-body">{children}</div>
  </section>
);

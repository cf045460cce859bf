import type { ComponentProps } from "react";
import { Link } from "react-router";
import type { ViewChange } from "../../logic/address";
import { useAddress } from "../../state/view";

interface Props extends Omit<ComponentProps<typeof Link>, "to"> {
  path: readonly (string | number)[];
  view?: ViewChange;
}

/** A link that stays in the current process, unless `view` names another. */
export const AppLink = ({ path, view, ...rest }: Props) => <Link to={useAddress()(path, view)} {...rest} />;

import type { Connection } from "../../api/events";
import { Notice } from "../ui/States";

export const ConnectionNotice = ({ connection }: { connection: Connection }) =>
  connection === "lost" && (
    <div className="screen-only">
      <Notice tone="warn">
        The connection to the server is lost, so what is shown may be old. Trying again…
      </Notice>
    </div>
  );

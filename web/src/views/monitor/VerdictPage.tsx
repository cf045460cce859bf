import { useParams } from "react-router";
import { PageHeader } from "../ui/Page";
import { VerdictById } from "./VerdictDetail";

export const VerdictPage = () => (
  <>
    <PageHeader title="Verdict" parent={["monitor"]} />
    <VerdictById id={useParams().id!} />
  </>
);

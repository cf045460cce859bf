/** Uploads an ONNX file as a model's next version. */
import { FileUp } from "lucide-react";
import { useState } from "react";
import { useUploadVersion } from "../../state/models";
import { useGoTo } from "../../state/view";
import { DialogButton } from "../ui/Dialog";
import { DropZone } from "../ui/DropZone";
import { SelectField } from "../ui/Fields";
import { Progress } from "../ui/Progress";
import { ErrorNotice } from "../ui/States";

function UploadForm({ models, close }: { models: string[]; close: () => void }) {
  const [model, setModel] = useState(models[0]!);
  const upload = useUploadVersion();
  const go = useGoTo();
  const send = (file: File) =>
    upload.mutate(
      { model, file },
      {
        onSuccess: ({ version }) => {
          close();
          go(["models", model], { version });
        },
      },
    );
  return (
    <>
      {models.length > 1 && <SelectField label="Model" value={model} options={models} onChange={setModel} />}
      <DropZone
        title="Drop an ONNX file here"
        disabled={upload.isPending}
        onFiles={([first]) => first && send(first.file)}
      >
        It needs Meltwatch's metadata, and becomes the next version of {model}. Evaluate it on a dataset
        before you promote it.
      </DropZone>
      {upload.isPending && <Progress label="Uploading and checking" />}
      <ErrorNotice error={upload.error} />
    </>
  );
}

export const UploadButton = ({ models }: { models: string[] }) => (
  <DialogButton text="Upload ONNX" icon={FileUp} permission="train" title="Upload a model version">
    {(close) => <UploadForm models={models} close={close} />}
  </DialogButton>
);

import { ApiError } from "./error";

const cancelled = () => new Error("The upload was cancelled.");

/** Posts a form. Unlike `fetch`, XMLHttpRequest reports the progress of an upload. */
export function upload<T>(
  url: string,
  form: FormData,
  onProgress: (share: number) => void,
  signal: AbortSignal,
): Promise<T> {
  return new Promise((resolve, reject) => {
    if (signal.aborted) return reject(cancelled());
    const request = new XMLHttpRequest();
    request.open("POST", url);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => onProgress(total ? loaded / total : 0);
    request.onload = () => {
      if (request.status < 300) resolve(request.response as T);
      else reject(ApiError.of(request.status, request.response));
    };
    request.onerror = () => reject(ApiError.unreachable());
    request.onabort = () => reject(cancelled());
    signal.addEventListener("abort", () => request.abort());
    request.send(form);
  });
}

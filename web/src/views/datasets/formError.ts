import { ApiError } from "../../api/error";
import { failureInFormWords } from "../../logic/importOptions";

/** The error of a request to import or to cut again, in the words of its form. */
export const formError = (error: Error | null) =>
  error instanceof ApiError ? failureInFormWords(error.failure) : error;

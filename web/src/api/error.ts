import type { Failure } from "./types";

export class ApiError extends Error {
  private constructor(
    readonly status: number,
    readonly failure: Failure,
  ) {
    super(failure.detail);
  }

  /** A proxy may answer with something other than a problem document. */
  static of(status: number, answer: unknown): ApiError {
    const isProblem = typeof answer === "object" && answer !== null && "code" in answer && "detail" in answer;
    const other: Failure = { code: "internal", detail: `The server answered with status ${status}.` };
    return new ApiError(status, isProblem ? (answer as Failure) : other);
  }

  static unreachable(): ApiError {
    return new ApiError(0, { code: "unavailable", detail: "The server cannot be reached." });
  }
}

/** Whether asking again could give another answer. */
export const mayPass = (error: unknown) => !(error instanceof ApiError && [400, 404].includes(error.status));

export const hasCode = (error: unknown, code: Failure["code"]) =>
  error instanceof ApiError && error.failure.code === code;

export const isInField = (error: unknown, field: string) =>
  error instanceof ApiError && error.failure.field === field;

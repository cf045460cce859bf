// Posts a frame and queries a forecast through the generated types, and prints the answers.

import { readFileSync } from "node:fs";
import createClient from "openapi-fetch";
import type { paths } from "./schema.js";

const [baseUrl, key, file] = process.argv.slice(2);
const client = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });

function data<T>(answer: { data?: T; error?: { detail: string } }): T {
  if (answer.data === undefined) throw new Error(answer.error?.detail);
  return answer.data;
}

const verdict = data(
  await client.POST("/api/v1/porosity/predictions/base64", {
    params: { header: { "Idempotency-Key": "typescript-1" } },
    body: { data: readFileSync(file, "base64"), job: "typescript", part: "7" },
  }),
);
const sections = data(
  await client.GET("/api/v1/datasets/{dataset}/sections", {
    params: { path: { dataset: "build" }, query: { part: "1", layer: 5, limit: 10 } },
  }),
);
const forecast = data(
  await client.POST("/api/v1/emission/forecasts", {
    body: { sections: sections.items, power_w: 120, speed_mm_s: 600 },
  }),
);
console.log(JSON.stringify({ label: verdict.label, job: verdict.job, mean: forecast.mean }));

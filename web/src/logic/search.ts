/** Composes run searches in the API's filter grammar, which has three kinds of quotes and no escapes. */

const QUOTES = ["'", '"', "`"];

function quoted(text: string): string | undefined {
  const mark = QUOTES.find((quote) => !text.includes(quote));
  return mark && mark + text + mark;
}

/** A `like` pattern. Text with all three quotes cannot be spelled, so its backticks match any character. */
function pattern(text: string, around: string): string {
  const escaped = around + text.replace(/[\\%_]/g, "\\$&") + around;
  return quoted(escaped) ?? `\`${escaped.replaceAll("`", "_")}\``;
}

/** Splits a field such as `metrics.test/rmse` into its family and key. An attribute has no family. */
export function parseField(field: string): { family?: "metrics" | "params" | "tags"; key: string } {
  const family = (["metrics", "params", "tags"] as const).find((name) => field.startsWith(`${name}.`));
  return { family, key: family ? field.slice(family.length + 1) : field };
}

export function subject(field: string): string {
  const { family, key } = parseField(field);
  if (!family) return key;
  return `${family}.${/^[\w./-]+$/.test(key) ? key : (quoted(key) ?? key)}`;
}

export function equals(field: string, value: string | null): string {
  if (value === null) return `${subject(field)} is null`;
  const text = quoted(value);
  return `${subject(field)} ${text ? `= ${text}` : `like ${pattern(value, "")}`}`;
}

export const contains = (field: string, text: string) => `${subject(field)} ilike ${pattern(text, "%")}`;

export const OPERATORS = ["=", "!=", ">", ">=", "<", "<=", "contains"] as const;
export type Operator = (typeof OPERATORS)[number];

export function condition(field: string, operator: Operator, value: string): string {
  if (operator === "contains") return contains(field, value);
  if (parseField(field).family === "metrics") return `${subject(field)} ${operator} ${Number(value)}`;
  if (operator === "=") return equals(field, value);
  // The service refuses what cannot be quoted, which is better than searching for something else.
  return `${subject(field)} ${operator} ${quoted(value) ?? `'${value}`}`;
}

export const allOf = (...conditions: (string | false | undefined)[]) =>
  conditions.filter((text) => text && text.trim()).join(" and ") || undefined;

/** The URL spells a descending order with a leading minus. */
export const orderBy = (sort: string) =>
  sort.startsWith("-") ? `${subject(sort.slice(1))} desc` : `${subject(sort)} asc`;

/** MLflow writes a run's UUID without dashes. */
export const withDashes = (id: string) =>
  id.replace(/^(\w{8})(\w{4})(\w{4})(\w{4})(\w{12})$/, "$1-$2-$3-$4-$5");

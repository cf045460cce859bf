/** Adds an item to a list, or removes it if it is there. */
export const toggled = <T>(list: readonly T[], item: T) =>
  list.includes(item) ? list.filter((other) => other !== item) : [...list, item];

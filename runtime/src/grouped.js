/** Splits items into lists that have the same key. @template T @param {T[]} items @param {(item: T) => unknown} keyOf @returns {T[][]} */
export function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    groups.get(key)?.push(item) ?? groups.set(key, [item]);
  }
  return [...groups.values()];
}

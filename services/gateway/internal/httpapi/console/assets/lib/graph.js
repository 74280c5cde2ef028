// Lays a directed graph out from left to right.

/** Groups the nodes that edges connect. */
function components(nodes, edges) {
  const groupOf = new Map(nodes.map((node) => [node, [node]]));
  for (const { from, to } of edges) {
    const [kept, joined] = [groupOf.get(from), groupOf.get(to)];
    if (kept === joined) continue;
    kept.push(...joined);
    for (const node of joined) groupOf.set(node, kept);
  }
  return [...new Set(groupOf.values())];
}

/** A node's column is its longest path from a source. An edge that would close a loop is passed over. */
function columnsOf(nodes, edges) {
  const columns = new Map();
  const columnOf = (node) => {
    if (!columns.has(node)) {
      columns.set(node, -1);
      columns.set(node, 1 + Math.max(-1, ...edges.filter((e) => e.to === node).map((e) => columnOf(e.from))));
    }
    return columns.get(node);
  };
  nodes.forEach(columnOf);
  // A source stands just before its first use, so that its edge crosses no column.
  for (const node of nodes.filter((n) => !edges.some((e) => e.to === n))) {
    columns.set(node, Math.max(0, Math.min(...edges.filter((e) => e.from === node).map((e) => columns.get(e.to))) - 1));
  }
  return columns;
}

/** Gives each node, all of which have an edge, a { column, row }. Each tries to stand level with what feeds it. */
export function layOut(nodes, edges) {
  const [columns, places] = [columnsOf(nodes, edges), new Map()];
  const inputs = (node) => edges.filter((e) => e.to === node).map((e) => e.from);
  const level = (node) => Math.min(...inputs(node).filter((input) => places.has(input)).map((input) => places.get(input).row));
  // A source has nothing to be level with, and stands just below what it is joined with.
  const partners = (node) => edges.filter((e) => e.from === node).flatMap((e) => inputs(e.to));
  const wish = (node) => (inputs(node).length > 0 ? level(node) : Math.min(...partners(node).map(level)) + 0.5);
  let top = 0;
  for (const group of components(nodes, edges)) {
    for (let column = 0; group.some((node) => !places.has(node)); column++) {
      const wishes = group.filter((node) => columns.get(node) === column).map((node) => [node, wish(node)]);
      let free = top;
      for (const [node, row] of wishes.sort(([, a], [, b]) => a - b || 0)) {
        places.set(node, { column, row: Number.isFinite(row) ? Math.max(Math.floor(row), free) : free });
        free = places.get(node).row + 1;
      }
    }
    top = 1 + Math.max(...group.map((node) => places.get(node).row));
  }
  return places;
}

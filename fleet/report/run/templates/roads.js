// Finds the streets along which the map draws a drive. routes.py builds the `roads` table.

/** Return the nodes of `links`, each with its outgoing links, or none if the table is only a sample. */
function buildRoadNodes(links) {
  const nodes = new Map();
  function getNode(lat, lng) {
    const key = `${lat},${lng}`;
    if (!nodes.has(key)) nodes.set(key, { lat, lng, links: [] });
    return nodes.get(key);
  }
  for (const link of links.filter(({ seconds }) => seconds !== undefined)) {
    const [start, end] = getLinkPoints(link);
    getNode(start.lat, start.lng).links.push({ target: getNode(end.lat, end.lng), seconds: link.seconds });
  }
  return [...nodes.values()];
}

/** Return a link's two ends. The table holds millionths of a degree. */
function getLinkPoints(link) {
  return [{ lat: link.from_y / 1e6, lng: link.from_x / 1e6 }, { lat: link.to_y / 1e6, lng: link.to_x / 1e6 }];
}

function findNearestNode(nodes, point) {
  const lngScale = Math.cos((point.lat * Math.PI) / 180);
  let [nearest, minDistance] = [nodes[0], Infinity];
  for (const node of nodes) {
    const distance = (node.lat - point.lat) ** 2 + ((node.lng - point.lng) * lngScale) ** 2;
    if (distance < minDistance) [nearest, minDistance] = [node, distance];
  }
  return nearest;
}

/** Return the points of the fastest route from `start` to `end`, by Dijkstra's algorithm. */
function findRoutePoints(nodes, start, end) {
  if (!nodes.length) return [start, end];
  const [origin, destination] = [findNearestNode(nodes, start), findNearestNode(nodes, end)];
  const settledNodes = new Set();
  const queue = [{ node: origin, seconds: 0, previous: null }]; // in descending order of seconds
  while (queue.length && queue.at(-1).node !== destination) {
    const entry = queue.pop();
    if (settledNodes.has(entry.node)) continue;
    settledNodes.add(entry.node);
    for (const link of entry.node.links.filter(({ target }) => !settledNodes.has(target))) {
      const seconds = entry.seconds + link.seconds;
      queue.splice(queue.findLastIndex((other) => other.seconds >= seconds) + 1, 0, { node: link.target, seconds, previous: entry });
    }
  }
  const points = [end];
  for (let entry = queue.at(-1); entry; entry = entry.previous) points.push(entry.node);
  return [...points, start].reverse();
}

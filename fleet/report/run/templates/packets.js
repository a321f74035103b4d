// Reads the data that the page holds. packets.py describes the format of a packet.

/** The run's `start` date, `days`, `periodDays` and `stateColours`, and the attributes of its `DisplayUnits`. */
const runInfo = readEmbeddedJson("run");
const NULL_INTEGER = -(2 ** 31);

const getElement = (id) => document.getElementById(id);

/** Return the encoded packets of the group `name`: "fleet", "timelines" or "explanations". */
const readPackets = (name) => getElement(`packet-${name}`).textContent.split(" ").filter(Boolean);

/** Return a packet's tables by name, each as an array of row objects. */
async function decodePacket(packet) {
  const binaryString = atob(packet);
  const compressed = new Uint8Array(binaryString.length);
  for (let index = 0; index < compressed.length; index++) compressed[index] = binaryString.charCodeAt(index);
  const stream = new Blob([compressed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  let offset = bytes.indexOf(0);
  const header = JSON.parse(new TextDecoder().decode(bytes.subarray(0, offset++)));
  const tables = {};
  for (const [name, { rowCount, scales, jsonColumns }] of Object.entries(header)) {
    const rows = Array.from({ length: Object.values(jsonColumns)[0]?.length ?? rowCount }, () => ({}));
    for (const [key, values] of Object.entries(jsonColumns)) values.forEach((value, index) => (rows[index][key] = value));
    const planeSize = rowCount * scales.length; // an integer's four bytes are this far apart
    for (const [key, scale] of scales) {
      for (const row of rows) {
        const value = bytes[offset] | (bytes[offset + planeSize] << 8) | (bytes[offset + 2 * planeSize] << 16) | (bytes[offset + 3 * planeSize] << 24);
        row[key] = value === NULL_INTEGER ? null : value / scale;
        offset++;
      }
    }
    offset += 3 * planeSize;
    tables[name] = rows;
  }
  return tables;
}

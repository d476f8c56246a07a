// The store's condition, in the header.

import { get } from "./api.js";
import { h, repaint } from "./dom.js";
import { count, rounded } from "./format.js";
import { pill, poll } from "./parts.js";

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

export function storeHealth(signal) {
  const element = h("span.row", { role: "status", "aria-label": "Store" });
  poll(signal, async () => {
    let health = null;
    try {
      health = await get("store");
    } finally {
      repaint(element, health, pills);
    }
    if (health.trouble) throw new Error(health.trouble);
  });
  return element;
}

function pills(health) {
  if (!health) return pill("store unknown");
  const { trouble, size_bytes, lost_calls } = health;
  return [
    trouble ? pill("store failing", "bad") : pill(`store ok · ${size(size_bytes)}`, "good"),
    lost_calls > 0 && pill(`calls not recorded: ${count(lost_calls)}`, "warn"),
  ];
}

function size(bytes) {
  const power = Math.floor(Math.log2(bytes || 1) / 10);
  return `${rounded(bytes / 1024 ** power)} ${UNITS[power]}`;
}

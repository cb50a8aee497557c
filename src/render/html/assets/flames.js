
function duration(nanos) {
  const [divisor, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "us"]].find(([size]) => nanos >= size) ?? [1, "ns"];
  return `${Number((nanos / divisor).toPrecision(3))} ${unit}`;
}

function hueOf(name) {
  return [...name].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 359, 7);
}

// A click on a box fills the width with it, and a second click goes back.
function drawFlame(root, flame, from = 0, width = flame.nanos) {
  root.replaceChildren();
  for (const row of flame.rows) {
    const boxes = row.boxes.filter(([, start, length]) => start < from + width && start + length > from);
    if (boxes.length === 0) continue;
    add(root, "div", "title", row.title);
    const lane = add(root, "div", "lane");
    lane.style.height = `${18 * (1 + Math.max(...boxes.map((box) => box[3])))}px`;
    for (const [name, start, length, depth] of boxes) {
      const text = `${flame.names[name]}, ${duration(length)}`;
      const left = Math.max(start, from);
      const share = (Math.min(start + length, from + width) - left) / width;
      const box = add(lane, "div", "box", share > 0.02 ? text : "");
      box.title = text;
      Object.assign(box.style, {
        left: `${(100 * (left - from)) / width}%`,
        width: `${100 * share}%`,
        top: `${18 * depth}px`,
        background: `hsl(${hueOf(flame.names[name])} 60% var(--flame))`,
      });
      box.onclick = () => (length >= width ? drawFlame(root, flame) : drawFlame(root, flame, start, length));
    }
  }
}

data.flames.forEach((flame, i) => drawFlame(document.getElementById(`flame-${i}`), flame));

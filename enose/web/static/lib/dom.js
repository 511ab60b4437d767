// Describes a page as plain objects, and changes only what differs, so that focus and selected text survive a redraw.
// Strings only ever become text nodes: that is what keeps a label from being markup.

const SVG_TAGS = new Set(["svg", "path", "circle"]);

/** An element: `h("a.button", { href }, "text")`. The properties may be left out, and false children show nothing. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const hasProps = children[0]?.constructor === Object && !children[0].tag;
  const props = hasProps ? children.shift() : {};
  const names = [...classes, props.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: names || null }, children: children.flat(2) };
}

/** Make the children of `parent` match. They are paired by `key` where they have one, and else by position. */
export function patch(parent, children) {
  const wanted = new Set(children.map((child) => child?.props?.key));
  const keyed = new Map();
  for (const node of [...parent.childNodes].filter((node) => node.props?.key !== undefined)) {
    if (wanted.has(node.props.key)) keyed.set(node.props.key, node);
    else node.remove();
  }
  let cursor = parent.firstChild;
  for (const child of children) {
    const key = child?.props?.key;
    const inPlace = key === undefined && cursor?.props?.key === undefined ? cursor : null;
    let node = keyed.get(key) ?? inPlace;
    if (node?.nodeName.toLowerCase() !== (child?.tag ?? "#text")) node = create(child);
    if (node === cursor) cursor = cursor.nextSibling;
    else parent.insertBefore(node, cursor);
    if (inPlace && inPlace !== node) {
      cursor = inPlace.nextSibling;
      inPlace.remove();
    }
    update(node, child);
  }
  while (cursor) {
    const spare = cursor;
    cursor = cursor.nextSibling;
    spare.remove();
  }
}

function create(child) {
  if (!child?.tag) return document.createTextNode("");
  if (SVG_TAGS.has(child.tag)) return document.createElementNS("http://www.w3.org/2000/svg", child.tag);
  return document.createElement(child.tag);
}

function update(node, child) {
  if (!child?.tag) {
    const text = child || child === 0 ? String(child) : "";
    if (node.data !== text) node.data = text;
    return;
  }
  const before = node.props ?? {};
  const { props } = child;
  node.props = props;
  patch(node, child.children);
  for (const name of Object.keys({ ...before, ...props })) {
    if (name === "value" && node.value !== String(props.value ?? "")) node.value = props.value ?? "";
    else if (name === "checked") node.checked = props.checked;
    else if (props[name] !== before[name]) setProperty(node, name, props[name]);
  }
  // After the whole page is patched, when sizes are known.
  if (props.draw) queueMicrotask(() => props.draw(node));
}

function setProperty(node, name, value) {
  if (name === "key" || name === "draw" || name === "value") return;
  if (name.startsWith("on")) node[name] = value ?? null;
  else if (name === "style") node.style.cssText = value ?? "";
  else if (value === null || value === undefined || value === false) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? "" : value);
}

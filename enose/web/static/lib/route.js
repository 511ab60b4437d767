// Where the user is, kept in the address so that a reload, a bookmark and the Back button all work.

/** From `#recordings?row=3`: `{ view: "recordings", row: "3" }`. */
export function route() {
  const [view, query] = location.hash.slice(1).split("?");
  return { ...Object.fromEntries(new URLSearchParams(query)), view };
}

export function link({ view, ...values }) {
  const query = new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && value !== ""));
  return `#${view}${query.size ? `?${query}` : ""}`;
}

/** Change part of the route, with no new entry in the history. */
export const amend = (values) => location.replace(link({ ...route(), ...values }));

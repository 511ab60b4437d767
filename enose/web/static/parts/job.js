// The heavy work that runs in the background: its progress, its end, or where else to run it.

import { h } from "../lib/dom.js";
import { action } from "../lib/form.js";
import { sentence } from "../lib/format.js";
import { store } from "../lib/store.js";
import { notice, progress } from "./basics.js";

export const isWorking = () => store.state.studio.job?.state === "running";

/** The latest job, if it is of one of these kinds. */
export function jobStatus(...kinds) {
  const { job } = store.state.studio;
  if (!kinds.includes(job?.kind)) return null;
  if (job.state !== "running")
    return notice({ done: "good", cancelled: "plain", failed: "bad" }[job.state], sentence(job.message));
  return h(
    "div.job",
    h(
      "div",
      h("p", { "aria-live": "polite" }, job.message),
      progress(job.message, job.total > 1 ? job.done / job.total : null),
    ),
    action("cancel", "Cancel", "job/cancel"),
  );
}

/** `content`, or on an install without the heavy libraries the commands to run elsewhere. */
export function ifInstalled(commands, content) {
  if (store.state.studio.full_install) return content;
  return notice(
    "plain",
    h(
      "p",
      "This machine has the gateway-only install. Copy the folder to a computer with all of enose, open it there in enose studio or run this inside it, and copy the results back:",
    ),
    h("pre", commands.join("\n")),
  );
}

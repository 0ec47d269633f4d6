// The clip lists and weight sliders. Names from a map only ever become text.

import { grouped } from "../src/grouped.js";

/** @import { SwayMap } from "../src/index.js" */

/** @param {string} id @returns {any} */
export const element = (id) => document.getElementById(id);

/** @param {string} tag @param {...(string | Node)} children */
function holding(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** @param {string} id @param {string} title @param {Node[]} rows */
function section(id, title, rows) {
  element(id).replaceChildren(...(rows.length ? [holding("h2", title), ...rows] : []));
}

/** Returns what keeps the sliders up to date. @param {SwayMap | undefined} map @param {() => void} changed */
export function showControls(map, changed) {
  const props = grouped([...(map?.props.values() ?? [])], (one) => one.figure).map((copies) => copies[0]);
  const lists = props
    .filter((prop) => prop.clips.length)
    .map((prop) => {
      const list = document.createElement("select");
      list.append(new Option("As exported"), ...prop.clips.map((clip) => new Option(clip)));
      list.onchange = () => {
        prop.play(prop.clips[list.selectedIndex - 1] ?? null);
        changed();
      };
      return holding("label", prop.id, list);
    });
  const sliders = props.flatMap((prop) =>
    prop.animators.map((animator) => {
      const slider = Object.assign(document.createElement("input"), { type: "range" });
      slider.oninput = () => {
        animator.setWeight(slider.valueAsNumber);
        changed();
      };
      return { animator, slider, row: holding("label", `${prop.id}: ${animator.clip.name}`, slider) };
    }),
  );
  section("clips", "Clips", lists);
  section(
    "weights",
    "Weights",
    sliders.map((one) => one.row),
  );
  return () => {
    for (const { animator, slider } of sliders) slider.valueAsNumber = animator.weight;
  };
}

"use strict";
const byId = (id) => document.getElementById(id);
const figures = JSON.parse(byId("figures").textContent);
const cards = document.querySelectorAll(".card");
let chosen = byId("typical").firstElementChild;

function describe(frame) {
  const shot = figures.shot_starts.findLastIndex((start) => start <= frame);
  return `Frame ${frame}, shot ${shot}: ${figures.expected_psnr[frame - figures.first_frame].toFixed(1)} dB expected.`;
}

function pointAt(frame) {
  const position = (frame + 0.5 - figures.first_frame) / figures.expected_psnr.length;
  byId("cursor").setAttribute("d", `M${1000 * position} 0v1000`);
  byId("readout").textContent = describe(frame);
}

function show() {
  const data = chosen.dataset;
  const detail = byId("detail").checked;
  byId("before").src = detail ? data.detailBefore : data.before;
  byId("after").src = detail ? data.detailAfter : chosen.querySelector("img").src;
  byId("shown").textContent = describe(Number(data.frame));
  cards.forEach((card) => card.setAttribute("aria-pressed", card === chosen));
  pointAt(Number(data.frame));
}

for (const card of cards) {
  card.addEventListener("click", () => {
    chosen = card;
    show();
    byId("wipe").scrollIntoView({ block: "nearest" });
  });
}
byId("detail").addEventListener("change", show);
byId("split").addEventListener("input", (event) => byId("wipe").style.setProperty("--split", `${event.target.value}%`));
byId("timeline").addEventListener("pointermove", (event) => {
  const box = event.currentTarget.getBoundingClientRect();
  const count = figures.expected_psnr.length;
  const place = Math.floor(((event.clientX - box.left) / box.width) * count);
  pointAt(figures.first_frame + Math.min(Math.max(place, 0), count - 1));
});
show();

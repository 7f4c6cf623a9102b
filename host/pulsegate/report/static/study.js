"use strict";

// Pointing at a subject's line or table row highlights that subject everywhere.
const elementsBySubject = Map.groupBy(document.querySelectorAll("[data-subject]"), (element) => element.dataset.subject);
let selectedElements = [];
document.addEventListener("pointerover", ({target}) => {
  for (const element of selectedElements) element.classList.remove("selected");
  selectedElements = elementsBySubject.get(target.closest("[data-subject]")?.dataset.subject) ?? [];
  for (const element of selectedElements) element.classList.add("selected");
});

function saveFigure(figure) {
  const text = new XMLSerializer().serializeToString(figure.querySelector("svg"));
  const link = document.createElement("a");
  link.href = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(text)}`;
  link.download = `${figure.dataset.column}.svg`;
  link.click();
}

for (const figure of document.querySelectorAll("figure")) {
  figure.querySelector("button").addEventListener("click", () => saveFigure(figure));
}

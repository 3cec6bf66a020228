const [search, order, found, list] = ["search", "order", "found", "clips"].map((id) =>
  document.getElementById(id),
);

// The page lists the clips best first.
const clips = [...list.children].map((element, rank) => ({
  element,
  rank,
  lead: Number(element.dataset.lead),
  text: [...element.querySelectorAll(".searched")]
    .map((part) => part.textContent.toLowerCase())
    .join("\n"),
}));

const orders = {
  ends: (clip) => Math.min(clip.rank, clips.length - 1 - clip.rank),
  best: (clip) => clip.rank,
  worst: (clip) => -clip.rank,
  ahead: (clip) => -clip.lead,
  behind: (clip) => clip.lead,
};

function update() {
  const words = search.value.toLowerCase().split(/\s+/);
  const key = orders[order.value];
  const shown = clips.filter((clip) => words.every((word) => clip.text.includes(word)));
  shown.sort((a, b) => key(a) - key(b));
  list.replaceChildren(...shown.map((clip) => clip.element));
  found.textContent = `${shown.length} of ${clips.length}`;
}

// report.html?q=dog&order=worst links to a view.
const asked = new URLSearchParams(location.search);
search.value = asked.get("q") ?? "";
if ([...order.options].some((option) => option.value === asked.get("order"))) {
  order.value = asked.get("order");
}
search.addEventListener("input", update);
order.addEventListener("change", update);
update();

// This script only enhances the pages. Every link and form works without it.
"use strict";

const ARRIVALS_SECONDS = 10, LIVE_SECONDS = 3, TYPING_MILLISECONDS = 150;
const all = (selector) => document.querySelectorAll(selector);

// Repeat `task` while the tab is visible, and ignore its failures.
function repeat(seconds, task) {
  setTimeout(async () => {
    if (!document.hidden) await task().catch(() => {});
    repeat(seconds, task);
  }, seconds * 1000);
}

// Show the number of new articles, without reloading the page.
for (const banner of all("[data-after]")) {
  const opensItself = "opensItself" in banner.dataset;
  repeat(opensItself ? 1 : ARRIVALS_SECONDS, async () => {
    const status = await (await fetch(`/api/status?after=${banner.dataset.after}`)).json();
    const count = status.new_articles;
    if (!count) return;
    const isTyping = [...all("input:not([type=hidden], [type=checkbox])")].some((input) => input.value);
    if (opensItself && !isTyping && !status.loading) return banner.click();
    banner.textContent = `Show ${count.toLocaleString("en")} new article${count > 1 ? "s" : ""}`;
    banner.hidden = false;
  });
}

// Live regions, such as the health of feeds, are replaced in place.
if (all("[data-live]").length) {
  repeat(LIVE_SECONDS, async () => {
    const html = await (await fetch(location.href)).text();
    const latest = new DOMParser().parseFromString(html, "text/html");
    for (const region of all("[data-live]")) {
      const update = latest.getElementById(region.id);
      const isStale = update && !update.isEqualNode(region);
      if (isStale && !region.contains(document.activeElement)) region.replaceWith(update);
    }
  });
}

for (const input of all("[data-suggest]")) {
  let timer;
  const suggest = async () => {
    const query = new URLSearchParams({ field: input.dataset.suggest, text: input.value, exclude: input.dataset.exclude ?? "" });
    const response = await fetch(`/api/suggestions?${query}`);
    if (!response.ok) return;
    const choices = await response.json();
    input.list.replaceChildren(...choices.map(({ value, label }) => new Option(label, value)));
  };
  input.addEventListener("focus", suggest, { once: true });
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(suggest, TYPING_MILLISECONDS);
  });
}

// Submit a form only once, and show an error inside it so that its input is kept.
document.addEventListener("submit", async (event) => {
  const form = event.target, button = event.submitter;
  if ((button?.formMethod || form.method) !== "post") return;
  if (form.ariaBusy) return event.preventDefault();
  form.ariaBusy = "true";
  if ("answersWithPage" in form.dataset) return;
  event.preventDefault();
  form.querySelector("[role=alert]")?.remove();
  let errorMessage;
  try {
    const url = button?.getAttribute("formaction") ?? form.getAttribute("action");
    const fields = new FormData(form, button);
    const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
    const response = await fetch(url, { method: "POST", body, headers: { Accept: "application/json" } });
    if (response.redirected) return location.assign(response.url);
    errorMessage = (await response.json()).detail;
  } catch {
    errorMessage = "The console is unreachable.";
  }
  form.ariaBusy = null;
  form.append(Object.assign(document.createElement("p"), { className: "warning", role: "alert", textContent: errorMessage }));
});

// A page restored from the back/forward cache may be stale, or its session may have ended.
addEventListener("pageshow", (event) => {
  for (const form of all("form")) form.ariaBusy = null;
  if (event.persisted && document.querySelector("form[action^='/logout']")) location.reload();
});

for (const popover of all("details.popover")) {
  addEventListener("click", (event) => (popover.open &&= popover.contains(event.target)));
  addEventListener("keydown", (event) => (popover.open &&= event.key !== "Escape"));
}
// A choice by pointer submits at once. Keys change a closed list step by step, so Enter submits.
for (const select of all("form.search select")) {
  let usesKeyboard = false;
  select.addEventListener("pointerdown", () => (usesKeyboard = false));
  select.addEventListener("keydown", (event) => {
    usesKeyboard = true;
    if (event.key !== "Enter") return;
    event.preventDefault();
    select.form.requestSubmit();
  });
  select.addEventListener("change", () => usesKeyboard || select.form.requestSubmit());
}
for (const first of all(".popover [name=since]")) {
  const last = first.form.elements.to;
  first.addEventListener("input", () => (last.min = first.value));
  last.min = first.value;
}
for (const select of all("select[data-refreshes]")) {
  select.addEventListener("change", () => select.form.querySelector("[formmethod=get]").click());
}
for (const input of all("[data-local-zone]")) {
  input.value = Intl.DateTimeFormat().resolvedOptions().timeZone ?? input.value;
}
for (const button of all("[data-goes-back]")) {
  button.hidden = history.length < 2;
  button.addEventListener("click", () => history.back());
}

// The keyboard controls of the review queue. Its forms also work without this script.
"use strict";

(() => {
  const bulk = document.getElementById("bulk"), outcome = document.getElementById("outcome");
  if (!bulk) return; // The user may not change anything.
  const listRows = () => [...document.querySelectorAll("#queue .article")];
  const getCheckbox = (row) => row.querySelector("[type=checkbox]");
  const getTotal = () => Number(document.getElementById("total").dataset.count);
  const undoStack = [];
  let index = 0, pending = Promise.resolve();

  // Run tasks in order, so that a key pressed during a request applies to the updated queue.
  function enqueue(task) {
    pending = pending.then(task).catch((error) => (outcome.textContent = error.message));
  }

  function focusRow(newIndex) {
    const rows = listRows();
    index = Math.max(0, Math.min(newIndex, rows.length - 1));
    rows.forEach((row, rowIndex) => Object.assign(row, { tabIndex: -1, ariaCurrent: rowIndex === index ? "true" : null }));
    if (!document.activeElement.matches("#bulk input")) rows[index]?.focus();
  }

  // Post `fields` for the articles in `keys`, and replace the queue by the one in the response.
  async function postChange(keys, fields) {
    const body = new URLSearchParams([...Object.entries(fields), ["back", bulk.elements.back.value], ...keys.map((key) => ["article", key])]);
    const response = await fetch(bulk.getAttribute("action"), { method: "POST", body, headers: { Accept: "application/json" } });
    if (!response.ok) throw new Error((await response.json()).detail);
    const queue = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("queue");
    if (!queue) return location.assign(response.url); // The session has ended.
    const currentKey = listRows()[index] && getCheckbox(listRows()[index]).value;
    document.getElementById("queue").replaceWith(queue);
    const findIndex = (key) => listRows().findIndex((row) => getCheckbox(row).value === key);
    focusRow([findIndex(keys[0]), findIndex(currentKey), index].find((candidate) => candidate >= 0));
  }

  // Apply a button of the bulk form to the selected rows or else the current one.
  async function applyButton(button, row) {
    const selected = listRows().filter((other) => getCheckbox(other).checked);
    const rows = row ? [row] : selected.length ? selected : listRows().slice(index, index + 1);
    const keys = rows.map((other) => getCheckbox(other).value);
    const { tags, note } = bulk.elements, operation = button.value;
    const inverses = rows.map((other) => [...other.querySelectorAll("[data-undo]")].find(({ value }) => value === operation)?.dataset.undo);
    const label = operation ? button.textContent.trim() : "Added";
    const formerTotal = getTotal();
    if (!operation) document.activeElement.blur();
    await postChange(keys, operation ? { operation } : { tags: tags.value, note: note.value });
    if (operation) undoStack.push(Map.groupBy(keys, (_, keyIndex) => inverses[keyIndex]));
    else tags.value = note.value = "";
    const similarCount = formerTotal - getTotal() - keys.length;
    const similar = operation.includes("relevant:") && similarCount > 0 ? `, and ${similarCount} similar` : "";
    outcome.textContent = `${label}: ${keys.length} article${keys.length > 1 ? "s" : ""}${similar}.`;
  }

  async function undoChange() {
    if (!undoStack.length) throw new Error("Nothing to undo.");
    for (const [operation, keys] of undoStack.at(-1)) await postChange(keys, { operation });
    undoStack.pop();
    outcome.textContent = "Undone.";
  }

  function pressButton(key) {
    const hasSelection = document.querySelector("#queue :checked");
    const scope = hasSelection ? bulk : listRows()[index], button = scope?.querySelector(`[data-key="${key}"]`);
    if (button) return applyButton(button, hasSelection ? null : scope);
    if (key === "x" && scope) throw new Error(hasSelection ? "Choose one watch above first." : "Press the number of a watch.");
  }

  const shortcuts = {
    j: () => focusRow(index + 1),
    k: () => focusRow(index - 1),
    o: () => listRows()[index]?.querySelector("h3 a").click(),
    s: () => listRows()[index] && getCheckbox(listRows()[index]).click(),
    a: () => {
      const checkboxes = listRows().map(getCheckbox), checked = checkboxes.some((checkbox) => !checkbox.checked);
      for (const checkbox of checkboxes) checkbox.checked = checked;
    },
    u: undoChange,
  };

  addEventListener("keydown", (event) => {
    const { key, target } = event, field = { t: "tags", n: "note" }[key];
    if (key === "Escape" && bulk.contains(target)) return target.blur(), focusRow(index);
    if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input:not([type=checkbox])")) return;
    if (field) bulk.elements[field].focus();
    else if (Object.hasOwn(shortcuts, key)) enqueue(shortcuts[key]);
    else if (/^[ex1-9]$/.test(key) && !event.repeat) enqueue(() => pressButton(key));
    else return;
    event.preventDefault();
  });
  document.getElementById("review").addEventListener("submit", (event) => {
    event.preventDefault();
    event.stopPropagation();
    enqueue(() => applyButton(event.submitter, event.target.closest(".article")));
  });
  document.getElementById("review").addEventListener("focusin", ({ target }) => {
    const rowIndex = listRows().indexOf(target.closest(".article"));
    if (rowIndex >= 0 && rowIndex !== index) focusRow(rowIndex), target.focus();
  });
  document.getElementById("undo").addEventListener("click", () => enqueue(undoChange));
  document.getElementById("keys").hidden = false;
  focusRow(0);
})();

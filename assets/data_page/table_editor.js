// Shows the server's escaped markup, and reports each change of a column's role.
export default function ({ data, parentElement, setStateValue }) {
  const root = parentElement.querySelector(".table-editor") ?? createEditor(parentElement);
  root.setStateValue = setStateValue;
  // Streamlit merges rapid requests, so each has every edit that the server has not yet applied.
  root.edits = root.edits.filter(({ id }) => id > data.lastEditId);
  root.lastEditId = Math.max(root.lastEditId, data.lastEditId);
  if (root.markup === data.markup && !root.hasChanged) return;

  const focusedColumn = root.querySelector("select:focus")?.dataset.column;
  const scrollLeft = root.viewId === data.viewId ? root.scrollLeft : 0;
  root.innerHTML = root.markup = data.markup;
  Object.assign(root, { scrollLeft, viewId: data.viewId, hasChanged: false });
  for (const select of root.querySelectorAll("select")) {
    const edit = root.edits.findLast(({ column }) => column === select.dataset.column);
    if (edit) select.value = edit.role;
    if (select.dataset.column === focusedColumn) select.focus({ preventScroll: true });
  }
}

function createEditor(parent) {
  const root = Object.assign(document.createElement("div"), {
    className: "table-editor",
    role: "group",
    ariaLabel: "The table's columns and first rows",
    tabIndex: 0,
    edits: [],
    lastEditId: 0,
  });
  root.addEventListener("change", ({ target }) => {
    root.edits.push({ id: ++root.lastEditId, column: target.dataset.column, role: target.value });
    root.hasChanged = true;
    root.setStateValue("request", [...root.edits]);
  });
  return parent.appendChild(root);
}

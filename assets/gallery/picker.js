// A select-only combobox (WAI-ARIA) whose listbox is a gallery. The focus stays on the button.
const GAP = 8; // pixels between the gallery and its button or the viewport's edge

export default function ({ data, parentElement, setStateValue }) {
  const root = parentElement.querySelector(".picker") ?? createPicker(parentElement);
  const hasNewChoices = JSON.stringify(data.choices) !== JSON.stringify(root.data?.choices);
  Object.assign(root, { data, setStateValue });
  const [label, button, gallery] = root.children;
  label.textContent = data.isLocked ? `${data.label} (locked)` : data.label;
  button.ariaLabel = gallery.firstChild.ariaLabel = data.label;
  button.disabled = data.isLocked;
  gallery.lastChild.textContent = data.hint;
  fillCard(button, data.choices.find(([id]) => id === data.selectedId));
  if (hasNewChoices && gallery.matches(":popover-open")) fillGallery(root);
}

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function createCard(tag, properties) {
  const parts = [createElement("img", { alt: "" }), createElement("b"), createElement("small")];
  return createElement(tag, properties, ...parts);
}

function fillCard(card, [, name, summary, pictureUrl]) {
  const [image, heading, line] = card.children;
  if (image.getAttribute("src") !== pictureUrl) image.src = pictureUrl;
  [heading.textContent, line.textContent] = [name, summary];
}

function createPicker(parent) {
  const listbox = createElement("div", { role: "listbox", id: `picker-${Math.random()}` });
  const gallery = createElement("div", { popover: "auto" }, listbox, createElement("p"));
  const button = createCard("button", { role: "combobox", popoverTargetElement: gallery });
  Object.assign(button, { ariaExpanded: "false", ariaHasPopup: "listbox" });
  button.setAttribute("aria-controls", listbox.id);
  const label = createElement("span", { ariaHidden: "true" });
  const root = parent.appendChild(createElement("div", { className: "picker" }, label, button, gallery));
  gallery.addEventListener("beforetoggle", ({ newState }) => {
    button.ariaExpanded = newState === "open";
    if (newState !== "open") return button.removeAttribute("aria-activedescendant");
    fillGallery(root);
    button.focus(); // Safari does not focus a clicked button
    requestAnimationFrame(() => positionGallery(root));
  });
  gallery.addEventListener("mousedown", (event) => event.preventDefault());
  button.addEventListener("keydown", (event) => handleKey(root, event));
  return root;
}

// Called on opening, so that no picture is requested for a gallery that stays closed.
function fillGallery(root) {
  const { choices, selectedId } = root.data;
  const listbox = root.querySelector("[role=listbox]");
  listbox.replaceChildren(...choices.map((choice, index) => {
    const [id] = choice;
    const properties = { id: `${listbox.id}-${index}`, ariaSelected: id === selectedId };
    const option = createCard("div", { role: "option", ...properties });
    fillCard(option, choice);
    // The summary is the option's description, and no part of its name.
    Object.assign(option.lastChild, { id: `${option.id}-summary`, ariaHidden: "true" });
    option.setAttribute("aria-describedby", option.lastChild.id);
    option.addEventListener("click", () => {
      root.lastChild.hidePopover();
      root.setStateValue("request", { id, time: Date.now() }); // the time makes each request a change
    });
    return option;
  }));
  activateOption(root, listbox.querySelector("[aria-selected=true]"));
}

// Beside the button if there is room, and otherwise centred in the viewport.
function positionGallery(root) {
  const [, button, gallery] = root.children;
  const { right, top } = button.getBoundingClientRect();
  const left = Math.min(right + GAP, innerWidth - gallery.offsetWidth - GAP);
  gallery.style.left = `${Math.max(left, GAP)}px`;
  gallery.style.top = `${Math.max(Math.min(top, innerHeight - gallery.offsetHeight - GAP), GAP)}px`;
  gallery.querySelector(".active")?.scrollIntoView({ block: "nearest" });
}

function activateOption(root, option) {
  if (!option) return;
  root.querySelector(".active")?.classList.remove("active");
  option.classList.add("active");
  root.children[1].setAttribute("aria-activedescendant", option.id);
  option.scrollIntoView({ block: "nearest" });
}

function handleKey(root, event) {
  const { key } = event;
  const gallery = root.lastChild;
  if (event.ctrlKey || event.metaKey || key === "Escape") return;
  if (!gallery.matches(":popover-open")) {
    if (key !== "ArrowDown" && key !== "ArrowUp") return;
    event.preventDefault();
    return gallery.showPopover();
  }
  if (key === "Tab") return gallery.hidePopover();
  const options = [...gallery.firstChild.children];
  const index = options.findIndex((option) => option.matches(".active"));
  const columnCount = options.filter((option) => option.offsetTop === options[0].offsetTop).length;
  const offsets = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columnCount, ArrowDown: columnCount };
  const offset = { ...offsets, Home: -index, End: options.length - 1 - index }[key];
  if (key === "Enter" || key === " ") {
    options[index].click();
  } else if (offset !== undefined) {
    activateOption(root, options[index + offset]);
  } else if (key.length === 1) { // the next option that starts with this character
    const following = [...options.slice(index + 1), ...options];
    activateOption(root, following.find(({ textContent }) => textContent[0].toLowerCase() === key.toLowerCase()));
  } else {
    return;
  }
  event.preventDefault();
  event.stopPropagation(); // Streamlit has shortcuts of one letter
}

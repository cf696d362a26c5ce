// Buttons, uploads, downloads, charts and the tab's stored state. The form's logic is on the server.

history.replaceState(null, "", location.pathname); // the cookie now holds the token

const STATE_KEY = "speciesbridge";
const sendEvent = (name, value) => Shiny.setInputValue(name, value, { priority: "event" });
const connected = new Promise((resolve) => $(document).one("shiny:sessioninitialized", resolve));
const storedState = sessionStorage.getItem(STATE_KEY);

connected.then(() => storedState && sendEvent("restore_state", storedState));
Shiny.addCustomMessageHandler("store_state", ({ state }) => sessionStorage.setItem(STATE_KEY, state));
$(document).on("shiny:disconnected", () => (document.getElementById("disconnected").hidden = false));
$(document).on("shown.bs.tab", () => scrollTo({ top: 0, behavior: "instant" }));

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-action]");
  if (!button || (button.dataset.confirmation && !confirm(button.dataset.confirmation))) return;
  await connected;
  sendEvent(button.dataset.action, button.dataset.value);
});

$(document).on("shiny:value", ".field-error", ({ currentTarget, value }) => {
  if (!value) return;
  currentTarget.closest("details")?.setAttribute("open", "");
  requestAnimationFrame(() => currentTarget.closest(".field").scrollIntoView({ block: "nearest", behavior: "instant" }));
});

// A value belongs to at most one arm.
$(document).on("change", ".arm input:checked", ({ target }) => {
  for (const other of target.closest(".groups").querySelectorAll(".arm input:checked")) {
    if (other !== target && other.value === target.value) other.click();
  }
});

let rangeStart;
$(document).on("click", ".arm input", ({ target, shiftKey, originalEvent }) => {
  if (!originalEvent?.isTrusted) return;
  const inputs = [...target.closest(".arm").querySelectorAll("input")];
  const [first, last] = [inputs.indexOf(rangeStart), inputs.indexOf(target)].sort((a, b) => a - b);
  if (shiftKey && first >= 0) {
    for (const input of inputs.slice(first, last + 1)) if (input.checked !== target.checked) input.click();
  }
  rangeStart = target;
});

async function uploadFiles(zone, files) {
  const input = zone.querySelector("input");
  const showStatus = (text, isError = false) => {
    zone.querySelector("output").value = text;
    zone.classList.toggle("invalid", isError);
  };
  input.value = ""; // so that choosing the same file again fires a change
  if (!files.length) return;
  if (files.length > 1 && !input.multiple) return showStatus("This field takes one file.", true);
  const showFailure = () => showStatus("The upload failed, and nothing of it was kept. Choose files, not a directory, and check that the app is running.", true);
  const byteCount = files.reduce((total, file) => total + file.size, 0);
  const refusal = await fetch(`uploads/refusal/${byteCount}`).then((response) => response.text(), showFailure);
  if (refusal !== "") return refusal && showStatus(refusal, true);
  const body = new FormData();
  for (const file of files) body.append("files", file);
  const request = new XMLHttpRequest(); // fetch reports no upload progress
  request.upload.onprogress = ({ loaded, total }) => showStatus(`Uploading: ${Math.round((100 * loaded) / total)}%`);
  request.onerror = showFailure;
  request.onload = () =>
    request.status === 200 ? sendEvent(zone.dataset.upload, request.responseText) : showStatus(request.responseText, true);
  request.open("POST", "uploads");
  request.send(body);
}

document.addEventListener("change", ({ target }) => {
  if (target.matches(".drop-zone input")) uploadFiles(target.closest(".drop-zone"), [...target.files]);
});

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    event.preventDefault(); // a file dropped beside a zone would replace the page
    const zone = event.target.closest?.(".drop-zone");
    zone?.classList.toggle("active", type === "dragover");
    if (zone && type === "drop") uploadFiles(zone, [...event.dataTransfer.files]);
  });
}

// A browser's own download shows no error text, and no activity while the server writes the file.
$(document).on("click", ".result-header a[download]", async (event) => {
  event.preventDefault();
  const { href, download } = event.currentTarget;
  const status = document.getElementById("download-status");
  const showStatus = (textContent, className) => Object.assign(status, { textContent, className });
  showStatus(`Writing ${download}…`, "message");
  try {
    const response = await fetch(href);
    if (!response.ok) return showStatus(await response.text(), "message failure");
    const url = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href: url, download }).click();
    setTimeout(() => URL.revokeObjectURL(url), 60_000);
    showStatus("", "");
  } catch {
    showStatus("The download failed. Check that the app is running.", "message failure");
  }
});

customElements.define(
  "vega-chart",
  class extends HTMLElement {
    async connectedCallback() {
      await import("../vega.js");
      if (!this.isConnected) return;
      this.chart = await vegaEmbed(this, JSON.parse(this.dataset.spec), { actions: false, renderer: "svg", mode: "vega-lite" });
    }

    disconnectedCallback() {
      this.chart?.finalize();
    }
  },
);

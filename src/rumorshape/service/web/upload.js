"use strict";

const element = (id) => document.getElementById(id);
const form = element("form");
let chosen = null;
let request = null;

function query(file) {
  const options = new URLSearchParams({ filename: file.name.replace(/[\\/\x00-\x1f]/g, "_") });
  for (const [name, text] of new FormData(form)) {
    const values = name === "column" ? text.split(",") : [text];
    for (const value of values) if (value.trim()) options.append(name, value.trim());
  }
  return options;
}

function say(status, problem = "") {
  element("status").textContent = status;
  element("problem").textContent = problem;
  // The service words its advice as the command line's options.
  if (/--(column|time-unit|date-order|horizon|as-of)/.test(problem)) element("options").open = true;
  element("again").hidden = !chosen || Boolean(status);
}

async function send(file) {
  request?.abort();
  const { signal } = (request = new AbortController());
  chosen = file;
  showForm();
  const megabytes = Number(form.dataset.megabytes);
  const token = element("token");
  if (file.size > megabytes * 2 ** 20) return say("", `${file.name} is over ${megabytes} MB. Try zipping it.`);
  if (token && !token.value.trim()) {
    token.focus();
    return say("", "Enter the access token, then try again.");
  }
  say(`Reading and scoring ${file.name}…`);
  try {
    const headers = token ? { Authorization: `Bearer ${token.value.trim()}` } : {};
    const answer = await fetch(`report?${query(file)}`, { method: "POST", body: file, headers, signal });
    if (answer.status === 401) return say("", "That access token is wrong.");
    if (!answer.ok) return say("", (await answer.json()).detail);
    showReport(file.name, await answer.text());
    say("");
  } catch {
    if (!signal.aborted) say("", `${file.name} could not be sent. Check that it is a file, and that the service is running.`);
  }
}

function showReport(name, html) {
  const frame = document.createElement("iframe");
  frame.title = `Report on ${name}`;
  // Without allow-same-origin, nothing in a report can reach this page or its token.
  frame.sandbox = "allow-scripts allow-popups allow-popups-to-escape-sandbox allow-modals";
  frame.srcdoc = html;
  element("name").textContent = name;
  element("download").href = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  element("download").download = `${name.split(".")[0]}-report.html`;
  element("result").append(frame);
  element("result").hidden = false;
  form.hidden = true;
  element("back").focus();
}

function showForm() {
  document.querySelector("iframe")?.remove();
  URL.revokeObjectURL(element("download").href);
  element("result").hidden = true;
  form.hidden = false;
}

element("choose").addEventListener("click", () => element("file").click());
element("file").addEventListener("change", ({ target }) => {
  if (target.files.length) send(target.files[0]);
  target.value = "";
});
element("back").addEventListener("click", () => {
  showForm();
  element("choose").focus();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (chosen) send(chosen);
});
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    const files = type === "drop" ? event.dataTransfer.files : [];
    if (files.length > 1) say("", "Drop one file. To score several together, zip them.");
    else if (files.length) send(files[0]);
  });
}

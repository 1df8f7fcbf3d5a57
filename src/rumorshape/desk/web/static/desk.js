// The desk's keys and buttons. The server renders every row, and text from posts is only ever set as text.

const $ = (selector, within = document) => within.querySelector(selector);
const NAME_KEY = "rumorshape-checker"; // in localStorage
const POLL_MS = 4000;
const ROWS_AT_ONCE = 40, MOST_ROWS = 2000; // as in pages.py and app.py

async function request(address, options) {
  const answer = await fetch(address, options).catch(() => {
    throw new Error("The desk does not answer. Is it still running?");
  });
  if (answer.ok) return answer;
  if (answer.status === 401) location.reload();
  const problem = await answer.json().catch(() => ({}));
  throw new Error(typeof problem.detail === "string" ? problem.detail : "The desk could not do that.");
}

async function send(address, fields) {
  const body = JSON.stringify({ who: localStorage.getItem(NAME_KEY), ...fields });
  return (await request(address, { method: "POST", headers: { "Content-Type": "application/json" }, body })).json();
}

const fragment = async (address, query) => (await request(`${address}?${new URLSearchParams(query)}`)).text();

let messageTimer;
function say(message, { fault = false } = {}) {
  Object.assign($("#said"), { textContent: message, className: fault ? "fault" : "" });
  clearTimeout(messageTimer);
  if (!fault) messageTimer = setTimeout(() => ($("#said").textContent = ""), 5000);
}
const complain = (error) => say(error.message, { fault: true });

function ask(dialog, value = "") {
  const field = $("input", dialog);
  dialog.returnValue = "";
  field.value = value;
  dialog.showModal();
  field.select();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve({ button: dialog.returnValue, value: field.value.trim().replace(/\s+/g, " ") });
  });
}

async function askName() {
  const { button, value } = await ask($("#naming"), localStorage.getItem(NAME_KEY) ?? "");
  if (button) localStorage.setItem(NAME_KEY, value);
  showName();
  return Boolean(button);
}
const showName = () => ($("#who").textContent = localStorage.getItem(NAME_KEY) ?? "Name");
const isNamed = () => localStorage.getItem(NAME_KEY) !== null;

function localTimes(within) {
  const format = { year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" };
  for (const time of within.querySelectorAll("time[datetime]")) {
    time.textContent = new Date(time.dateTime).toLocaleString([], format);
  }
}

function queuePage() {
  const work = $(".work"), search = $("#search [name=q]"), note = $("#note"), panel = $("#panel");
  const view = work.dataset.view, narrow = matchMedia("(max-width: 860px)");
  const notes = new Map(); // typed but not yet saved, by row
  const saving = new Set(); // rows whose check is on its way
  let chosen = null, wasListed = false; // the chosen row's id, and whether the list had it when it was chosen
  let count = rows().length, lastStory = "", listHtml = "";
  let pendingDecisions = Promise.resolve(), latestRefresh = 0, panelRequest;

  function rows() {
    return [...document.querySelectorAll(".rows > li:not([hidden])")];
  }
  const rowOf = (item) => rows().find((row) => row.dataset.row === item);
  const otherHolder = (row) => (row?.dataset.taken === localStorage.getItem(NAME_KEY) ? undefined : row?.dataset.taken);
  const isFree = (row) => "open" in row.dataset && !otherHolder(row);
  const firstFree = () => (search.value.trim() ? rows()[0] : (rows().find(isFree) ?? rows()[0]));

  function updateAddress(method = "replaceState") {
    const query = new URLSearchParams({ view });
    if (search.value.trim()) query.set("q", search.value.trim());
    if (chosen !== null && (!narrow.matches || work.classList.contains("opened"))) query.set("row", chosen);
    history[method](null, "", `/?${query}`);
  }

  function showChosen() {
    const row = rowOf(chosen);
    for (const each of document.querySelectorAll(".rows > li")) each.ariaCurrent = each === row ? "true" : null;
    for (const each of document.querySelectorAll(".marks button, #note, [data-do=take], [data-do=join]")) {
      each.disabled = chosen === null;
    }
    $("[data-do=take] span").textContent = row?.dataset.taken && !otherHolder(row) ? "Give back" : "Take";
    const state = otherHolder(row) ? `${otherHolder(row)} has taken this row.`
      : row && "random" in row.dataset ? "This row was picked at random. Checking it keeps the desk’s figures fair."
      : wasListed && !row ? "This row has left the list. A colleague may have checked it."
      : "";
    Object.assign($("#state"), { textContent: state, hidden: !state });
  }

  async function loadPanel() {
    const item = chosen;
    panelRequest?.abort();
    panelRequest = new AbortController();
    if (item === null) return panel.replaceChildren();
    try {
      const query = new URLSearchParams({ view, row: item });
      const html = await (await request(`/row?${query}`, { signal: panelRequest.signal })).text();
      if (item !== chosen) return;
      panel.innerHTML = html;
      localTimes(panel);
    } catch (error) {
      if (item === chosen && !panelRequest.signal.aborted) panel.textContent = error.message;
    }
  }

  function choose(item = null) {
    const row = rowOf(item);
    [chosen, wasListed] = [item, Boolean(row)];
    note.value = notes.get(item) ?? "";
    // Until its charts come, the panel must not show the row before: a key would mark this one.
    panel.replaceChildren(Object.assign(document.createElement("h2"), { textContent: row ? $(".words", row).textContent : "" }));
    $(".chosen").scrollTop = 0;
    if (item === null) work.classList.remove("opened");
    row?.scrollIntoView({ block: "nearest" });
    showChosen();
    updateAddress();
    loadPanel();
  }

  async function refresh() {
    const number = ++latestRefresh;
    const html = await fragment("/rows", { view, q: search.value, count: Math.max(count, ROWS_AT_ONCE) });
    if (number !== latestRefresh) return;
    if (html !== listHtml) {
      const focused = $("#rows").contains(document.activeElement);
      $("#rows").innerHTML = listHtml = html;
      localTimes($("#rows"));
      if (focused && rowOf(chosen)) $(".words", rowOf(chosen)).focus({ preventScroll: true });
    }
    for (const row of document.querySelectorAll(".rows > li")) row.hidden = saving.has(row.dataset.row);
    if (chosen === null && firstFree()) choose(firstFree().dataset.row);
    else showChosen();
  }

  // Decisions go out one at a time, in the order of the keys, so that an undo finds the check before it.
  function sendInOrder(task) {
    pendingDecisions = pendingDecisions.then(task).catch(complain);
    pendingDecisions.then(() => saving.size || refresh()).catch(complain);
  }

  // The next row that nobody has checked or taken, going round to the top.
  function nextFree() {
    const all = rows(), at = all.indexOf(rowOf(chosen));
    return [...all.slice(at + 1), ...all.slice(0, Math.max(at, 0))].find(isFree);
  }

  function step(by) {
    const all = rows(), next = all[all.indexOf(rowOf(chosen)) + by];
    if (next) choose(next.dataset.row);
    else if (by > 0 && $(".more")) actions.more();
  }

  const actions = {
    check({ label }) {
      const item = chosen, row = rowOf(item), next = nextFree();
      const words = (row ? $(".words", row).textContent : item).replace(/^(.{50}).+/su, "$1…");
      const random = Boolean(row && "random" in row.dataset);
      const fields = { view, row: item, label, note: note.value, random, members_shown: $("[data-members]", panel)?.dataset.members };
      saving.add(item);
      if (row) row.hidden = true;
      choose(next?.dataset.row);
      sendInOrder(async () => {
        try {
          const { earlier } = await send("/check", fields);
          const name = (label) => $(`[data-label="${label}"]`).firstChild.textContent.trim();
          const before = earlier ? ` ${earlier.who} had marked it ${name(earlier.label)}. Both checks are kept.` : "";
          say(`Saved as ${name(label)}: ${words}${before}`);
          notes.delete(item);
        } catch (error) {
          if (row) row.hidden = false;
          choose(item);
          throw new Error(`Not saved. ${error.message}`);
        } finally {
          saving.delete(item);
        }
      });
    },
    take() {
      const row = chosen;
      sendInOrder(async () => say((await send("/take", { view, row })).taken ? "The row is yours." : "Given back."));
    },
    async join() {
      const row = chosen, { button, value } = await ask($("#joining"), lastStory);
      if (!button) return;
      const story = button === "leave" ? null : (lastStory = value);
      sendInOrder(async () => {
        await send("/join", { view, row, story });
        say(story ? `Joined to “${story}”. It will be under Stories in a moment.` : "Taken out of its story.");
        if (row === chosen) loadPanel();
      });
    },
    undo() {
      sendInOrder(async () => {
        const undone = await send("/undo", {});
        say(undone.action === "join" ? "Undid the change of story." : "Undid the check.");
        await refresh();
        if (undone.note) notes.set(undone.item, undone.note);
        if (undone.view === view) choose(undone.item);
      });
    },
    more() {
      count = Math.min(rows().length + ROWS_AT_ONCE, MOST_ROWS);
      refresh().catch(complain);
    },
    skip: () => nextFree() && choose(nextFree().dataset.row),
    back() {
      work.classList.remove("opened");
      updateAddress();
      rowOf(chosen)?.scrollIntoView({ block: "center" });
    },
    help: () => $("#keys").showModal(),
  };

  const keys = {
    j: () => step(1),
    k: () => step(-1),
    ArrowDown: () => step(1),
    ArrowUp: () => step(-1),
    o: () => (rowOf(chosen)?.querySelector(".post") ?? $("a[target=_blank]", panel))?.click(),
    w: () => note.focus(),
    "/"() {
      search.focus();
      search.select();
    },
    Escape() {
      if (!search.value) return;
      search.value = "";
      find();
    },
  };

  async function find() {
    await refresh().catch(complain);
    choose(firstFree()?.dataset.row);
  }

  work.addEventListener("click", async (event) => {
    const button = event.target.closest("[data-do]"), row = event.target.closest(".rows > li");
    if (button) {
      const decides = ["check", "take", "join", "undo"].includes(button.dataset.do);
      // The first click of a double click has moved on to a row that the checker has not seen.
      if (decides && event.detail > 1) return;
      if (!decides || isNamed() || (await askName())) actions[button.dataset.do](button.dataset);
    } else if (row && !event.target.closest(".post") && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      if (narrow.matches) updateAddress("pushState");
      work.classList.add("opened");
      choose(row.dataset.row);
    }
  });

  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || $("dialog[open]")) return;
    if (event.target.matches("input, select, textarea")) {
      if (event.key === "Escape" || (event.key === "Enter" && event.target === note)) event.target.blur();
      if (event.key === "Escape" && event.target === search) keys.Escape();
      return;
    }
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const button = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
    if (!button && !keys[key]) return;
    event.preventDefault();
    // A key that is held down must not mark row after row, and a row that is not on the screen is not marked.
    if (!button) keys[key]();
    else if (!event.repeat && button.offsetParent) button.click();
  });

  let typing;
  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(find, 250);
  });
  $("#search").addEventListener("submit", (event) => {
    event.preventDefault();
    clearTimeout(typing);
    search.blur();
    choose(null);
    find();
  });
  note.addEventListener("input", () => notes.set(chosen, note.value));
  addEventListener("popstate", () => work.classList.remove("opened"));
  addEventListener("beforeunload", (event) => saving.size && event.preventDefault());
  setInterval(() => document.hidden || saving.size || refresh().catch(complain), POLL_MS);

  const linked = new URLSearchParams(location.search).get("row");
  work.classList.toggle("opened", linked !== null);
  choose(linked ?? firstFree()?.dataset.row);
}

document.addEventListener("click", async ({ target }) => {
  const { undo, model } = target.dataset;
  if (target.id === "who") askName();
  else if (target.id === "said") say("");
  else if ((undo || model) && (isNamed() || (await askName()))) {
    const sent = undo ? send("/undo", { decision: Number(undo) }) : send("/go-back", { model: Number(model) });
    sent.then(() => location.reload(), complain);
  }
});

document.addEventListener("uploaded", ({ detail }) => {
  $("#added").append(Object.assign(document.createElement("li"), { textContent: `${detail.name}: ${detail.text}` }));
  $("#onward").hidden = false;
  if (!detail.left) $("#onward a").focus();
});

showName();
localTimes(document);
if ($(".work")) queuePage();

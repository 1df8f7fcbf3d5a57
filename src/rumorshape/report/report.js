// Ids, labels and reasons are the user's text. They reach the page as text nodes only, never as markup.

const PAGE_ROWS = 25;

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

function records(columns) {
  const names = Object.keys(columns);
  return columns[names[0]].map((_, n) => Object.fromEntries(names.map((name) => [name, columns[name][n]])));
}

const number = (value) => value.toLocaleString("en");
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const percent = (p) => (p < 0.005 ? "<1%" : p >= 0.995 ? ">99%" : `${Math.round(100 * p)}%`);
const stacked = () => matchMedia("(max-width: 1099px)").matches;

// The rows

const data = JSON.parse($("#data").textContent);
const suspect = data.labels[data.suspect];

function prepare(columns) {
  return records(columns).map((row) => {
    const inScope = row.status === "ok";
    return { ...row, inScope, score: row.p[data.suspect], outcome: inScope ? row.verdict : row.status };
  });
}

const lists = { cascades: prepare(data.cascades), stories: data.stories && prepare(data.stories) };
const storyOf = (cascade) => lists.stories?.[cascade.story - 1];
for (const cascade of lists.stories ? lists.cascades : []) (storyOf(cascade).listed ??= []).push(cascade);

const state = {
  list: lists.stories ? "stories" : "cascades",
  within: null, // the story whose cascades alone are listed
  sort: "rank",
  descending: false,
  page: 0,
  rows: [], // filtered and sorted
  cascade: null,
};
const selected = () => (state.list === "stories" ? storyOf(state.cascade) : state.cascade);

// Pieces that the queue and the detail share

function meter(p, emphasised) {
  const fill = make("span", { className: emphasised ? "suspect" : "" });
  fill.style.width = `${100 * p}%`;
  return make("span", { className: "meter" }, fill);
}

function score(row) {
  if (row.score === null) return make("span", { className: "quiet" }, "none");
  const text = (row.inScope ? "" : "~") + percent(row.score);
  return make("span", { className: "score" }, make("b", {}, text), meter(row.score, row.inScope));
}

function verdict(row) {
  const decided = row.verdict === suspect ? "flagged" : "decided";
  const kind = !row.inScope ? "outside" : row.verdict === data.undecided ? "undecided" : decided;
  return make("span", { className: `verdict ${kind}` }, row.outcome);
}

function rootLink(row, text) {
  const link = { href: row.link, target: "_blank", rel: "noopener noreferrer", className: "root" };
  return row.link && make("a", link, text);
}

// The queue

const FILTERS = [
  ["Everything", () => true],
  ...data.labels
    .filter((label) => [...lists.cascades, ...(lists.stories ?? [])].some((row) => row.verdict === label))
    .map((label) => [`Verdict: ${label}`, (row) => row.verdict === label]),
  ["To check sooner", (row) => row.inScope && row.score > data.baseRate],
  ["Undecided", (row) => row.inScope && row.verdict === data.undecided],
  ["Out of scope", (row) => !row.inScope],
];
const alphabet = new Intl.Collator("en", { numeric: true });

function compare(one, other) {
  const [a, b] = [one[state.sort], other[state.sort]];
  if (a === null || b === null) return (a === null) - (b === null);
  return (typeof a === "string" ? alphabet.compare(a, b) : a - b) * (state.descending ? -1 : 1);
}

function refilter() {
  const words = $("#search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [, wanted] = FILTERS[$("#show").selectedIndex];
  const fewest = $("#fewest").valueAsNumber || 0;
  const matches = (row) => {
    const related = row.listed ?? [storyOf(row)];
    row.text ??= [row.id, row.outcome, row.why, ...related.map((it) => it?.id)].join(" ").toLowerCase();
    return words.every((word) => row.text.includes(word));
  };
  const rows = state.within?.listed ?? lists[state.list];
  state.rows = rows.filter((row) => wanted(row) && row.posts >= fewest && matches(row)).sort(compare);
  turnTo(0);
}

function turnTo(page) {
  state.page = page;
  const first = page * PAGE_ROWS;
  const rows = state.rows.slice(first, first + PAGE_ROWS);
  for (const body of $$("#rows tbody")) body.remove();
  $("#rows").append(...rows.map(queueEntry));
  $(".scroller").scrollTop = 0;
  $("#count").textContent = rows.length
    ? `${number(first + 1)}–${number(first + rows.length)} of ${number(state.rows.length)}`
    : "Nothing matches.";
  $("#earlier").ariaDisabled = page === 0;
  $("#later").ariaDisabled = first + PAGE_ROWS >= state.rows.length;
  $("#rows button[value=id]").textContent = state.list === "stories" ? "Story" : "Cascade";
  for (const button of $$("#rows thead button")) {
    const direction = state.descending ? "descending" : "ascending";
    button.parentNode.ariaSort = button.value === state.sort ? direction : null;
  }
  for (const tab of $$("#tabs button")) tab.ariaPressed = tab.value === state.list;
  $("#within").hidden = !state.within;
  if (state.within) $("#within span").replaceChildren("Only the story ", make("bdi", {}, state.within.id));
  markSelection();
}

function queueEntry(row) {
  const cell = (className, ...content) => make("td", { className }, ...content);
  const name = make("button", { type: "button", className: "name", title: row.id }, make("bdi", {}, row.id));
  const members = row.members && make("b", {}, `${count(row.members, "cascade")}. `);
  const link = row.listed ? rootLink(row.listed[0], "Top post") : rootLink(row, "Open");
  const why = make("div", { className: "why" }, make("p", {}, members, row.why), link);
  const entry = make(
    "tbody",
    { row },
    make(
      "tr",
      {},
      cell("n quiet", number(row.rank)),
      make("th", { scope: "row" }, name),
      cell("", score(row)),
      cell("", verdict(row)),
      cell("n", number(row.posts)),
      cell("n", row.age),
    ),
    make("tr", {}, cell(""), make("td", { colSpan: 5 }, why)),
  );
  entry.onclick = (event) => {
    if (event.target.closest("a")) return;
    select(row);
    // A click made with the keyboard has no count.
    if (stacked() || !event.detail) $("#detail").focus({ preventScroll: true });
    else name.focus();
    showDetail();
  };
  return entry;
}

// Only one row is a stop for the Tab key; the arrow keys reach the others.
function markSelection() {
  const entries = $$("#rows tbody");
  const current = entries.find((entry) => entry.row === selected());
  for (const entry of entries) {
    entry.classList.toggle("selected", entry === current);
    $("button", entry).ariaCurrent = entry === current ? "true" : null;
    for (const stop of $$("button, a", entry)) stop.tabIndex = entry === (current ?? entries[0]) ? 0 : -1;
  }
  const place = state.rows.indexOf(selected());
  $("#previous").ariaDisabled = place <= 0;
  $("#next").ariaDisabled = place + 1 >= state.rows.length;
}

function moveTo(place) {
  if (!state.rows[place]) return;
  if (Math.floor(place / PAGE_ROWS) !== state.page) turnTo(Math.floor(place / PAGE_ROWS));
  select(state.rows[place]);
}

function showList(list, within = null) {
  Object.assign(state, { list, within });
  $("#search").value = $("#fewest").value = "";
  $("#show").selectedIndex = 0;
  refilter();
}

function focusQueue() {
  ($("#rows .name[tabindex='0']") ?? $("#queue-title")).focus();
}

// The selection

function select(row) {
  const cascade = (state.cascade = row.listed?.[0] ?? row);
  const story = storyOf(cascade);
  $("#story").hidden = !story;
  if (story) $("#story").replaceChildren(...summary(story, "Story"), membersOf(story));
  $("#cascade").replaceChildren(...summary(cascade, "Cascade"));
  markSelection();
  redraw();
}

function showDetail() {
  if (stacked() || $("#detail").getBoundingClientRect().top < 0) $("#detail").scrollIntoView();
}

function summary(row, noun) {
  const facts = [
    `${count(row.posts, "post")} in the first ${row.age}${row.cascades > 1 ? " or more of each" : ""}`,
    row.all_posts > row.posts && `${number(row.all_posts)} in all`,
    row.members && row.score !== null && `pooled from ${number(row.cascades)} of ${count(row.members, "cascade")}`,
    row.start && `${row.root_missing ? "first seen" : "posted"} ${row.start}`,
    row.edges === "flat" && "timing only",
  ];
  const heading = make(
    "div",
    { className: "heading" },
    make("p", { className: "kicker" }, `${noun} ranked ${number(row.rank)}`),
    make("h2", {}, make("bdi", {}, row.id)),
    make("p", { className: "quiet" }, facts.filter(Boolean).join(" · ")),
    rootLink(row, "Open the root post"),
  );
  const reading = make("div", {}, make("p", {}, verdict(row), " ", meaning(row)), make("p", {}, row.why));
  return [heading, make("div", { className: "judgement" }, reading, row.score !== null && probabilities(row))];
}

function meaning(row) {
  if (!row.inScope) {
    return `Out of the detector's scope, so ${row.score === null ? "it has no score" : "the score is a guess"}.`;
  }
  if (row.verdict === data.undecided) return `Most like “${row.likely}”, but not enough for a verdict.`;
  return `It spreads like those labelled “${row.verdict}”. Only a check can tell.`;
}

function probabilities(row) {
  const line = (label, n) =>
    make(
      "tr",
      {},
      make("th", { scope: "row" }, make("bdi", {}, label)),
      make("td", {}, meter(row.p[n], row.inScope && n === data.suspect)),
      make("td", { className: "n" }, percent(row.p[n])),
    );
  return make("table", { className: "probabilities", ariaLabel: "Probabilities" }, ...data.labels.map(line));
}

function membersOf(story) {
  const member = (cascade) => {
    const current = cascade === state.cascade ? "true" : null;
    const parts = [make("bdi", {}, cascade.id), score(cascade), make("span", {}, count(cascade.posts, "post"))];
    const onclick = () => {
      select(cascade);
      $("#story [aria-current]").focus();
    };
    return make("button", { type: "button", className: "member", ariaCurrent: current, onclick }, ...parts);
  };
  const onclick = () => {
    showList("cascades", story);
    focusQueue();
  };
  const leading = story.listed.slice(0, data.leadingMembers);
  const more = story.listed.length > leading.length;
  return make(
    "div",
    { className: "members" },
    make("h3", {}, more ? "Its most suspect cascades" : "Its cascades"),
    make("p", { className: "quiet" }, "A story has a score of its own, which can lie outside its cascades'."),
    ...leading.map(member),
    more && make("button", { type: "button", onclick }, `List ${count(story.listed.length, "cascade")} in the queue`),
  );
}

// The charts. Each layout is compiled once, and its tables are swapped.

const FITTED = { autosize: { type: "fit-x", contains: "padding", resize: true }, padding: 2 };
const views = new Map();
let drawing = Promise.resolve();
let waiting = false;

function redraw() {
  if (waiting) return;
  waiting = true;
  $("#charts").ariaBusy = true;
  drawing = drawing
    .then(() => new Promise((resolve) => setTimeout(resolve))) // let the text show, and held keys catch up
    .then(() => {
      waiting = false;
      return draw(state.cascade);
    })
    .catch(reportError)
    .then(() => ($("#charts").ariaBusy = waiting));
}

async function draw(cascade) {
  const stored = $(`#detail-${cascade.rank}`);
  $("#charts").hidden = !stored;
  $("#no-charts").hidden = Boolean(stored);
  if (!stored) return;
  const { tables, captions } = JSON.parse(stored.textContent);
  for (const [name, caption] of Object.entries(captions)) {
    $(`#${name}`).hidden = caption === null;
    $(`#${name} figcaption p`).textContent = caption;
  }
  for (const [name, layout] of Object.entries(data.layouts)) {
    if (captions[name] === null) continue;
    const plot = $(`#${name} .plot`);
    const needed = [layout, ...layout.layer].flatMap((layer) => layer.data?.name ?? []);
    const datasets = Object.fromEntries([...new Set(needed)].map((table) => [table, records(tables[table])]));
    const view = views.get(name);
    if (view) {
      for (const [table, rows] of Object.entries(datasets)) view.data(table, rows);
      await view.width(plot.clientWidth).runAsync();
    } else {
      const patch = (compiled) => ({ ...compiled, ...FITTED, width: plot.clientWidth });
      views.set(name, (await vegaEmbed(plot, { ...layout, datasets }, { ...data.embed, patch })).view);
    }
  }
}

// The controls

$("#show").append(...FILTERS.map(([name]) => make("option", {}, name)));
for (const control of $$(".filters input, .filters select")) control.oninput = refilter;
for (const button of $$("#rows thead button")) {
  button.onclick = () => {
    const largestFirst = ["score", "posts", "hours"].includes(button.value);
    state.descending = state.sort === button.value ? !state.descending : largestFirst;
    state.sort = button.value;
    refilter();
  };
}
$("#tabs").hidden = !lists.stories;
for (const tab of $$("#tabs button")) tab.onclick = () => showList(tab.value);
$("#within button").onclick = () => {
  showList("cascades");
  focusQueue();
};

// These stay focusable at the end of a list, where a disabled button would drop the keyboard's place.
const actions = {
  earlier: () => turnTo(state.page - 1),
  later: () => turnTo(state.page + 1),
  previous: () => moveTo(state.rows.indexOf(selected()) - 1),
  next: () => moveTo(state.rows.indexOf(selected()) + 1),
  back: focusQueue,
  print: () => print(),
};
for (const [id, act] of Object.entries(actions)) {
  $(`#${id}`).onclick = ({ target }) => void (target.ariaDisabled === "true" || act());
}

$("#rows").onkeydown = (event) => {
  const from = state.rows.indexOf(event.target.closest("tbody")?.row);
  const to = { ArrowUp: from - 1, ArrowDown: from + 1, Home: 0, End: state.rows.length - 1 }[event.key];
  if (from < 0 || to === undefined) return;
  event.preventDefault();
  moveTo(to);
  focusQueue();
};
$("#detail").onkeydown = (event) => void (event.key === "Escape" && focusQueue());

select(lists[state.list][0]);
refilter();

let width = $("#detail").clientWidth;
new ResizeObserver(() => {
  if (width !== (width = $("#detail").clientWidth)) redraw();
}).observe($("#detail"));

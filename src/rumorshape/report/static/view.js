// <cascade-view>: one row of a queue, with its charts. It shows the JSON inside it, or what `show` is given.
// Ids, labels, reasons and posts are the user's text. They reach the page as text nodes, never as markup.

const rumorshape = (() => {
  const TITLES = {
    growth: "Growth and forecast",
    tree: "Who reshared whom, and when",
    features: "What decided the score",
    scores: "The score as it aged",
    fits: "Epidemic models",
    compartments: "Inside the SEIZ model",
  };
  const PLATFORMS = { x: "X", bluesky: "Bluesky", mastodon: "Mastodon", reddit: "Reddit", telegram: "Telegram", weibo: "Weibo" };
  const FIT_TO_WIDTH = { autosize: { type: "fit-x", contains: "padding", resize: true }, padding: 2, background: null };

  function make(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children.filter(Boolean));
    return element;
  }

  function records(columns) {
    const names = Object.keys(columns);
    return columns[names[0]].map((_, n) => Object.fromEntries(names.map((name) => [name, columns[name][n]])));
  }

  const number = (value) => Math.round(value).toLocaleString("en");
  const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
  const percent = (p) => (p < 0.005 ? "<1%" : p >= 0.995 ? ">99%" : `${Math.round(100 * p)}%`);
  const estimate = (value) => (value >= 9.95 || value === 0 ? number(value) : value < 0.05 ? "<0.1" : value.toFixed(1));
  const platform = (row) => PLATFORMS[row.platform] ?? row.platform;
  const scoreOf = (row, terms) => row.p[terms.labels.indexOf(terms.suspect)];

  function duration(hours) {
    const [value, unit] = hours < 1 ? [hours * 60, "min"] : hours < 48 ? [hours, "h"] : [hours / 24, "d"];
    return `${value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 1 : 0 })} ${unit}`;
  }

  function moment(text) {
    return `${new Date(text).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short", timeZone: "UTC" })} UTC`;
  }

  function meter(p, emphasised) {
    const fill = make("span", { className: emphasised ? "suspect" : "" });
    fill.style.width = `${100 * p}%`;
    return make("span", { className: "meter" }, fill);
  }

  function verdict(row, terms) {
    if (row.status !== "ok") return make("span", { className: "verdict outside" }, row.status);
    return make("span", { className: `verdict ${row.verdict === terms.suspect ? "flagged" : "undecided"}` }, row.verdict);
  }

  function rootLink(row, text) {
    const link = { href: row.link, target: "_blank", rel: "noopener noreferrer", className: "root" };
    return /^https?:\/\//.test(row.link ?? "") && make("a", link, text);
  }

  function heading(row, kicker) {
    const facts = [
      row.members && count(row.members, "cascade"),
      row.author && make("bdi", {}, row.author),
      platform(row),
      row.posted && `${row.status === "root missing" ? "first seen" : "posted"} ${moment(row.posted)}`,
      row.age_hours !== null && `${duration(row.age_hours)} old`,
      rootLink(row, row.members > 1 ? "Open a post" : "Open the post"),
    ];
    return make(
      "div",
      { className: "heading" },
      kicker && make("p", { className: "kicker" }, kicker),
      make("h2", {}, make("bdi", {}, row.id)),
      make("p", { className: "quiet" }, ...facts.filter(Boolean).flatMap((fact) => [" · ", fact]).slice(1)),
      row.text && make("blockquote", { dir: "auto" }, row.text),
    );
  }

  function figures(row, terms) {
    const figure = (name, value, note) => make("div", {}, make("dt", {}, name), make("dd", {}, make("b", {}, value), note));
    const score = scoreOf(row, terms);
    const now = [
      row.age_hours !== null && `${number(row.posts_last_hour)} in the last hour`,
      row.platform_count !== null && `the platform counts ${count(row.platform_count, "response")}`,
    ];
    const chance = percent(score ?? row.base_rate);
    return make(
      "dl",
      { className: "figures" },
      figure("Posts now", number(row.posts_now), now.filter(Boolean).join("; ")),
      figure(`To come in ${duration(terms.aheadHours)}`, estimate(row.to_come), `80% interval: ${number(row.to_come_low)} to ${number(row.to_come_high)}`),
      score === null
        ? figure("Score", "none", `ranked as if it scored the base rate, ${chance}`)
        : figure("Score", (row.status === "ok" ? "" : "~") + chance, `for “${terms.suspect}”; base rate ${percent(row.base_rate)}`),
      figure("Priority", estimate(row.priority), `${chance} of the posts to come`),
    );
  }

  function meaning(row, terms) {
    if (row.status !== "ok") {
      return `Out of the detector's scope, so ${scoreOf(row, terms) === null ? "it has no score. That does not clear it" : "the score is a guess"}.`;
    }
    const basis = `Judged on ${count(row.posts, "post")} in the first ${duration(row.hours)}${row.edges === "flat" ? ", by timing alone" : ""}.`;
    if (row.verdict === terms.suspect) return `It spreads like those labelled “${row.verdict}”. Only a check can tell. ${basis}`;
    return `No verdict, which does not clear it. ${basis}`;
  }

  function probabilities(row, terms) {
    const line = (label, n) =>
      make(
        "tr",
        {},
        make("th", { scope: "row" }, make("bdi", {}, label)),
        make("td", {}, meter(row.p[n], row.status === "ok" && label === terms.suspect)),
        make("td", { className: "n" }, percent(row.p[n])),
      );
    return make("table", { className: "probabilities", ariaLabel: "Probabilities" }, ...terms.labels.map(line));
  }

  function judgement(row, terms) {
    const words = make("div", {}, make("p", {}, row.why), make("p", { className: "quiet" }, verdict(row, terms), " ", meaning(row, terms)));
    return make("div", { className: "judgement" }, words, scoreOf(row, terms) !== null && probabilities(row, terms));
  }

  function tooltip(handler, _event, _item, value) {
    const lines = typeof value === "string" ? [value] : Object.entries(value ?? {}).map((pair) => pair.join(": "));
    handler.element().title = lines.join("\n");
  }

  // Each layout is parsed once, and its tables are swapped.
  class CascadeView extends HTMLElement {
    #summary = make("div", {});
    #charts = make("div", { className: "charts" });
    #views = new Map();
    #content = null;
    #drawing = Promise.resolve();
    #redrawQueued = false;
    #width = 0;
    #resizes = new ResizeObserver(() => {
      if (this.#width === this.clientWidth) return;
      this.#width = this.clientWidth;
      this.#redraw();
    });

    connectedCallback() {
      // The parser connects an element before it has read what is inside.
      if (document.readyState === "loading") return document.addEventListener("DOMContentLoaded", () => this.connectedCallback());
      const stored = this.querySelector("script");
      if (stored) this.show(JSON.parse(stored.textContent));
      this.#resizes.observe(this);
    }

    disconnectedCallback() {
      this.#resizes.disconnect();
      for (const view of this.#views.values()) view.finalize();
      this.#views.clear();
    }

    show({ row, charts, terms, kicker }) {
      if (!this.#content) {
        const figure = ([name, title]) =>
          make("figure", { className: name }, make("figcaption", {}, make("h3", {}, title), make("p", {})), make("div", { className: "plot" }));
        this.#charts.append(...Object.entries(TITLES).map(figure));
        this.replaceChildren(this.#summary, this.#charts);
      }
      this.#content = charts ?? { tables: {}, captions: {} };
      this.#summary.replaceChildren(heading(row, kicker), figures(row, terms), judgement(row, terms));
      for (const figure of this.#charts.children) {
        figure.hidden = !(figure.className in this.#content.captions);
        figure.querySelector("p").textContent = this.#content.captions[figure.className] ?? "";
      }
      this.#width = this.clientWidth;
      this.#redraw();
    }

    #redraw() {
      if (this.#redrawQueued || !this.#content) return;
      this.ariaBusy = this.#redrawQueued = true;
      this.#drawing = this.#drawing
        .then(() => new Promise((resolve) => setTimeout(resolve))) // let the text show, and held keys catch up
        .then(() => {
          this.#redrawQueued = false;
          return this.#draw(this.#content);
        })
        .catch(reportError)
        .then(() => (this.ariaBusy = this.#redrawQueued));
    }

    async #draw({ tables, captions }) {
      for (const name of Object.keys(TITLES).filter((name) => name in captions)) {
        const plot = this.#charts.querySelector(`.${name} .plot`);
        if (!plot.clientWidth) continue;
        if (!this.#views.has(name)) {
          // Interpreting Vega's expressions lets the page's policy forbid `eval`.
          const parsed = vega.parse({ ...LAYOUTS[name], ...FIT_TO_WIDTH }, null, { ast: true });
          this.#views.set(name, new vega.View(parsed, { expr: vega.expressionInterpreter, renderer: "svg", container: plot, tooltip }));
        }
        const view = this.#views.get(name);
        for (const table of LAYOUTS[name].data) if (table.name in tables) view.data(table.name, records(tables[table.name]));
        await view.width(plot.clientWidth).runAsync();
      }
    }
  }
  customElements.define("cascade-view", CascadeView);

  return { make, records, number, count, percent, estimate, duration, scoreOf, verdict, rootLink };
})();

// Draws the view of view.go. Text from the cluster enters the page only as text nodes.

// In the order in which they need eyes.
const GROUPS = { failed: "failed", flight: "in flight", held: "held", waiting: "waiting", completed: "completed", skipped: "skipped" };
const LEGEND = ["Pending", "Staging", "Preparing", "Draining", "Upgrading", "Restoring", "Checking", "Uncordoning", "Settling", "RollingBack", "Reverting", "Failed"];
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];
const FEW_BUDGETS = 6;

const $ = (id) => document.getElementById(id);
const report = JSON.parse($("data").textContent);
const rows = new Map();
let view = report;
let onlyGroup = "";
let opened = "";
let allBudgets = false;

function el(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function styled(element, variables) {
  for (const [name, value] of Object.entries(variables)) element.style.setProperty(`--${name}`, value);
  return element;
}

function swatch(phase) {
  const element = el("i", "");
  element.dataset.phase = phase;
  return element;
}

// say and fill leave alone what has not changed, so that a selection survives an update.
function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

const filled = new WeakMap();
function fill(element, data, build) {
  const key = JSON.stringify(data);
  if (filled.get(element) === key) return;
  filled.set(element, key);
  element.replaceChildren(...build().filter(Boolean));
}

function clock(ms) {
  const s = Math.round(Math.max(ms, 0) / 1000);
  const two = (n) => String(Math.floor(n) % 60).padStart(2, "0");
  if (s < 60) return `${s}s`;
  if (s < 3600) return `${Math.floor(s / 60)}m${two(s)}s`;
  return s < 48 * 3600 ? `${Math.floor(s / 3600)}h${two(s / 60)}m` : `${Math.floor(s / 86400)}d`;
}

const TIME = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const BRIEF = new Intl.DateTimeFormat(undefined, TIME);
const FULL = new Intl.DateTimeFormat(undefined, { ...TIME, year: "numeric", timeZoneName: "short" });
const moment = (time, format = BRIEF) => format.format(new Date(time));
const some = (names) => names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
const badge = (tone, text = tone) => el("span", `badge ${tone}`, text);
const slotTaken = (node) => node.bars.findLast((bar) => bar.phase === "Preparing")?.from ?? Infinity;

function drawHeader() {
  const { rollout, nodes } = view;
  const counts = Object.fromEntries(Object.keys(GROUPS).map((group) => [group, nodes.filter((node) => node.group === group).length]));
  const done = `${counts.completed + counts.skipped} / ${nodes.length}`;
  document.title = `${counts.failed ? `${counts.failed} failed · ` : ""}${done} · ${rollout.name} · noderoll`;
  say($("source"), `noderoll · ${view.context} · ${report ? "report of" : "as of"} ${moment(view.taken, FULL)}`);
  say($("name"), rollout.name);
  say($("target"), view.target && `to ${view.target}`);
  fill($("phase"), [rollout.phase, view.paused], () => [badge(rollout.phase), view.paused && badge("Paused")]);
  say($("message"), rollout.message ?? "");
  $("unattended").hidden = !view.unattended;
  say($("unattended"), view.unattended ?? "");
  say($("done"), done);
  say($("elapsed"), clock(view.end - view.start));
  say($("left"), view.left ? `about ${clock(Math.max(view.left, 1000))}` : "–");
  fill($("progress"), counts, () => ["completed", "skipped", "failed", "flight", "held", "waiting"]
    .map((group) => counts[group] && styled(el("i", group), { count: counts[group] })));
  for (const button of $("groups").children) {
    say(button.firstChild, String(counts[button.value]));
    button.hidden = !counts[button.value] && button.value !== onlyGroup;
    button.ariaPressed = button.value === onlyGroup;
  }
}

// Bars are placed by CSS from these variables, so time passes without a bar being touched.
function drawAxis() {
  const end = view.end - view.start;
  const span = Math.max(Math.min(end, Number($("zoom").value)), 1000);
  const start = Math.max(end - span, 0);
  const longest = view.nodes.reduce((most, node) => Math.max(most, node.name.length), 6);
  styled($("nodes").parentElement, { start, end, span, name: `${longest + 1}ch` });

  const least = span / Math.max($("ticks").clientWidth / 70, 2) / 1000;
  const step = 1000 * (TICK_SECONDS.find((seconds) => seconds >= least) ?? Math.ceil(least / 86400) * 86400);
  const ticks = [];
  for (let at = Math.ceil(start / step) * step; at < end - least * 600; at += step) {
    ticks.push(styled(el("span", "", clock(at).replace(/00[sm]$/, "")), { at: (at - start) / span }));
  }
  $("ticks").replaceChildren(...ticks);
}

function drawBar({ phase, from, to }) {
  const bar = styled(swatch(phase), { from: from - view.start, ...(to && { to: to - view.start }) });
  bar.title = to > from ? `${phase}: ${clock(to - from)} from ${moment(from)}` : `${phase} at ${moment(from)}`;
  return bar;
}

function drawRow(node) {
  if (!rows.has(node.id)) rows.set(node.id, Object.assign(el("button", ""), { value: node.id, tabIndex: -1 }));
  const row = rows.get(node.id);
  fill(row, { ...node, details: null }, () => {
    row.className = `node ${node.group}`;
    return [
      el("span", "name", node.name),
      el("span", "state", node.phase, el("span", "faint")),
      el("span", "track", ...node.bars.map(drawBar)),
      node.message && el("span", "why", node.message),
    ];
  });
  const last = node.bars.at(-1);
  const time = node.group === "completed" ? last.from - slotTaken(node) : view.end - last.from;
  say(row.children[1].lastChild, node.group === "skipped" ? "" : clock(time));
  return row;
}

// The view comes ordered by name, and sorting is stable.
const urgency = (node) => Object.keys(GROUPS).indexOf(node.group);
const byStart = (a, b) => slotTaken(a) - slotTaken(b) || 0;
const ORDERS = { urgency: (a, b) => urgency(a) - urgency(b) || byStart(a, b), start: byStart, name: () => 0 };

function drawNodes() {
  const words = $("filter").value.toLowerCase().split(/\s+/);
  const matches = (node) => {
    const text = [node.name, node.phase, node.reason, node.message].join(" ").toLowerCase();
    return (!onlyGroup || node.group === onlyGroup) && words.every((word) => text.includes(word));
  };
  const list = $("nodes");
  const focused = document.activeElement;
  const shown = new Set(view.nodes.filter(matches).sort(ORDERS[$("order").value]).map(drawRow));
  for (const row of [...list.children]) if (!shown.has(row)) row.remove();
  let next = list.firstChild;
  for (const row of shown) {
    if (row === next) next = row.nextSibling;
    else list.insertBefore(row, next);
  }
  // Moving a row takes the focus from it.
  if (shown.has(focused)) focused.focus({ preventScroll: true });
  else makeTabStop(list.firstChild);
  $("empty").hidden = shown.size > 0;
  say($("empty"), view.nodes.length ? "No node matches." : "This rollout has no nodes.");
}

// The list is one stop for Tab, and the arrow keys move within it.
let tabStop;
function makeTabStop(row) {
  if (tabStop) tabStop.tabIndex = -1;
  tabStop = row;
  if (row) row.tabIndex = 0;
}

function drawBudget({ name, allowed, healthy, needed, expected, holders, waiters }) {
  const parts = { needed: healthy - allowed, spare: allowed, down: expected - healthy };
  return el("div", "budget",
    el("div", "top", el("b", "", name), badge(allowed ? "completed" : "held", `${allowed} may go`)),
    el("div", "meter", ...Object.entries(parts).map(([part, count]) => count > 0 && styled(el("i", part), { count }))),
    el("p", "faint", `${healthy} of ${expected} healthy, needs ${needed}`),
    holders && el("p", "", `Reserved by ${some(holders)}`),
    waiters && el("p", "", `Holds up ${some(waiters)}`));
}

function drawBudgets() {
  const budgets = allBudgets ? view.budgets : view.budgets.slice(0, FEW_BUDGETS);
  const notes = view.gaps ?? (budgets.length ? [] : ["No budget covers a pod."]);
  fill($("budgets"), [budgets, notes], () => [...notes.map((note) => el("p", "budget faint", note)), ...budgets.map(drawBudget)]);
  $("more").hidden = view.budgets.length <= FEW_BUDGETS;
  say($("more"), allBudgets ? "Show fewer" : `Show all ${view.budgets.length}`);
}

function drawAction({ point, name, state, startedAt, finishedAt, message, output, try: tries }) {
  const facts = [point, startedAt && finishedAt && clock(new Date(finishedAt) - new Date(startedAt)), tries > 1 && `try ${tries}`];
  return [
    el("div", "top", el("span", "", el("b", "", name), " ", el("span", "faint", facts.filter(Boolean).join(" · "))), badge(state)),
    message && el("p", "", message),
    output && el("pre", "", output),
  ];
}

function drawEntry({ time, phase, event, reason, message }) {
  return el("div", "entry", el("span", "faint", moment(time)), el("span", "", phase), el("span", "faint", message || reason || event));
}

function drawDetails() {
  if (!opened) return;
  const record = [view.rollout, ...view.nodes].find(({ id }) => id === opened);
  if (!record) return $("drawer").close();
  say($("opened"), record.name);
  const { fromVersion, attempt, blockers = [], actions = [], history = [] } = record.details ?? {};
  const facts = [fromVersion && `from ${fromVersion}`, attempt > 1 && `attempt ${attempt}`].filter(Boolean).join(" · ");
  const section = (title, items) => (items.length ? [el("h3", "", title), ...items] : []);
  fill($("details"), record, () => [
    el("p", "faint", badge(record.group ?? record.phase, record.phase), " ", facts),
    !blockers.length && record.message && el("p", "", record.message),
    ...section("Held up by", blockers.map(({ message }) => el("p", "", message))),
    ...section("Actions", actions.flatMap(drawAction)),
    ...section("History", history.map(drawEntry)),
  ]);
}

function draw() {
  if (!view) return;
  drawHeader();
  drawAxis();
  drawNodes();
  drawBudgets();
  drawDetails();
}

function warn(text) {
  $("lost").hidden = !text;
  say($("lost"), text);
  if (text) document.title = "Not live · noderoll";
}

let asked = 0;
async function refresh() {
  const turn = ++asked;
  const fresh = await fetch(`view?open=${encodeURIComponent(opened)}`, { signal: AbortSignal.timeout(10000) })
    .then((response) => response.json())
    .catch(() => null);
  if (turn !== asked) return;
  if (fresh && fresh.rollout.id !== view?.rollout.id) rows.clear();
  view = fresh ?? view;
  draw();
  const age = view ? ` This is how things stood at ${moment(view.taken)}.` : "";
  if (!fresh) warn(`noderoll ui does not answer.${age}`);
  else warn(view.lost ? `The API server cannot be read.${age} (${view.lost})` : "");
}

async function follow() {
  await refresh().finally(() => setTimeout(follow, 1000));
}

function show(id) {
  opened = id;
  drawDetails();
  $("drawer").showModal();
  if (!report) refresh();
}

$("groups").append(...Object.entries(GROUPS).map(([group, label]) => Object.assign(el("button", group, el("b", ""), ` ${label}`), {
  value: group,
  hidden: true,
  onclick() {
    onlyGroup = onlyGroup === group ? "" : group;
    draw();
  },
})));
$("legend").append(...LEGEND.map((phase) => el("li", "", swatch(phase), { Pending: "Waiting", Reverting: "Backing out" }[phase] ?? phase)));
$("tools").oninput = window.onresize = draw;
$("more").onclick = () => {
  allBudgets = !allBudgets;
  drawBudgets();
};
$("about").onclick = () => view && show(view.rollout.id);
$("close").onclick = () => $("drawer").close();
$("drawer").onclose = () => {
  if (!$("drawer").open) opened = "";
};
$("drawer").onclick = ({ target, offsetX }) => {
  if (target === $("drawer") && offsetX < 0) target.close();
};
$("nodes").onclick = ({ target }) => show(target.closest(".node").value);
$("nodes").addEventListener("focusin", ({ target }) => makeTabStop(target));
$("nodes").onkeydown = (event) => {
  const { target, currentTarget: list } = event;
  const row = { ArrowDown: target.nextSibling, ArrowUp: target.previousSibling, Home: list.firstChild, End: list.lastChild }[event.key];
  if (!row) return;
  event.preventDefault();
  row.focus();
};
document.onkeydown = (event) => {
  if (event.key !== "/" || event.target === $("filter")) return;
  event.preventDefault();
  $("filter").focus();
};

if (report) draw();
else follow();

// An account's counterparties, timeline and neighbourhood. Users' text only ever becomes text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const STANDINGS = ["", "alert", "known fraud"];
const SVG_TAGS = new Set(["svg", "line", "path", "circle", "rect", "text", "title"]);

function element(tag, attributes = {}, ...children) {
  const made = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const count = (number) => number.toLocaleString("en");
const counted = (number, one, many = one + "s") => `${count(number)} ${number === 1 ? one : many}`;
const money = (amount) => amount?.toLocaleString("en", Math.abs(amount) < 1 && amount
  ? { maximumSignificantDigits: 3 } : { minimumFractionDigits: 2, maximumFractionDigits: 2 }) ?? "?";
const moment = (time) => data.isDate
  ? new Date(time * 1000).toISOString().slice(0, 16).replace("T", " ").replace(" 00:00", "")
  : `step ${count(time)}`;
const shortened = (id) => [...id].length > 12 ? [...id].slice(0, 11).join("") + "…" : id;
const note = (text, tag = "p") => element(tag, { class: "note" }, text);

function figure(width, height, caption, shapes) {
  const drawing = element("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": caption }, ...shapes);
  return element("figure", {}, drawing, note(caption, "figcaption"));
}

function partnerTable({ partners, counts: [, nPartners] }) {
  const flow = (n, amount) => element("td", {},
    ...!n ? ["–"] : data.hasAmounts ? [money(amount) + " ", element("small", {}, `(${count(n)})`)] : [count(n)]);
  const rows = partners.map(([name, nOut, out, nIn, taken]) => element("tr", {},
    element("td", {}, element("bdi", { class: "id" }, data.names[name]), " ",
      element("small", { class: `standing-${data.standing[name]}` }, STANDINGS[data.standing[name]])),
    flow(nOut, out), flow(nIn, taken)));
  const heads = ["Counterparty", "Sent", "Received"].map((text) => element("th", {}, text));
  const rest = nPartners > partners.length ? ": known frauds and alerts first, then by money" : "";
  const legend = data.hasAmounts ? "In brackets is the number of payments." : "Figures count payments.";
  return element("div", {}, element("table", {}, element("tr", {}, ...heads), ...rows),
    note(`${rest && `${partners.length} of `}${counted(nPartners, "counterparty", "counterparties")}${rest}. ${legend}`));
}

function timeline({ payments, counts: [nPayments] }, width) {
  const [first, last] = [payments[0][0], payments.at(-1)[0]];
  const largest = Math.max(...payments.map(([, , amount]) => Math.abs(amount)));
  const text = (x, y, anchor, words) => element("text", { x, y, "text-anchor": anchor }, words);
  const bars = payments.map(([time, way, amount, name, isMarked]) => {
    const x = 36 + (width - 44) * (last > first ? (time - first) / (last - first) : 0.5);
    const height = 4 + 46 * (largest ? Math.sqrt(Math.abs(amount) / largest) : 0.5);
    const stroke = isMarked || data.standing[name] === 2 ? "var(--fraud)" : "var(--normal)";
    const words = `${moment(time)}: ${data.hasAmounts ? money(amount) + " " : ""}${way > 0 ? "from" : "to"} ${data.names[name]}`;
    return element("line", { x1: x, x2: x, y1: 55, y2: 55 - way * height, stroke, "stroke-width": 3 }, element("title", {}, words));
  });
  const caption = [
    payments.length < nPayments ? `${payments.length} of ${counted(nPayments, "payment")}${largest ? ", the largest" : ""}.` : `${counted(nPayments, "payment")}.`,
    largest ? `The longest bar is ${money(largest)}.` : "",
    bars.some((bar) => bar.getAttribute("stroke").includes("fraud")) ? "Orange ones are known fraud, with a known fraud, or part of a flow." : "",
  ].join(" ");
  return figure(width, 125, caption, [
    element("line", { x1: 30, x2: width, y1: 55, y2: 55, stroke: "var(--quiet)" }), ...bars,
    text(0, 35, "start", "in"), text(0, 82, "start", "out"),
    text(30, 120, "start", moment(first)), text(width, 120, "end", moment(last)),
  ]);
}

// The parties in `around` stand in a circle, and `centre`, if there is one, in its middle.
function network(around, centre, dossiers, caption) {
  const places = new Map(around.map((name, at) => {
    const angle = 2 * Math.PI * (at + 0.25) / around.length;
    return [name, [170 + 82 * Math.cos(angle), 112 + 90 * Math.sin(angle)]];
  }));
  if (centre !== null) places.set(centre, [170, 112]);
  const arrows = new Map();
  for (const { name: own, partners } of dossiers) {
    for (const [other, nOut, , nIn] of partners.filter(([other]) => other !== own && places.has(other))) {
      if (nOut) arrows.set(`${own} ${other}`, [own, other]);
      if (nIn) arrows.set(`${other} ${own}`, [other, own]);
    }
  }
  const lines = [...arrows.values()].map(([from, to]) => {
    const [[x, y], [toX, toY]] = [places.get(from), places.get(to)];
    const end = Math.hypot(toX - x, toY - y) - 9;
    return element("path", {
      d: `M0 0H${end}l-7 -3v6l7 -3`, stroke: "var(--quiet)", "stroke-width": 0.8,
      transform: `translate(${x} ${y}) rotate(${Math.atan2(toY - y, toX - x) * 180 / Math.PI})`,
    });
  });
  const dots = [...places].flatMap(([name, [x, y]]) => {
    const standing = data.standing[name], look = { class: `standing-${standing}` };
    const title = element("title", {}, `${data.names[name]} ${STANDINGS[standing]}`);
    const dot = standing === 2
      ? element("rect", { x: x - 6, y: y - 6, width: 12, height: 12, ...look }, title)
      : element("circle", { cx: x, cy: y, r: name === centre ? 8 : 6, ...look }, title);
    const side = x >= 170 ? 1 : -1, anchor = side > 0 ? "start" : "end";
    const label = element("text", { x: x + 9 * side, y: y + 4 + (y - 112) / 14, "text-anchor": anchor, ...look }, shortened(data.names[name]));
    return name === centre ? [dot] : [dot, label];
  });
  return figure(340, 224, caption, [...lines, ...dots]);
}

function dossierOf(account, width) {
  const dossier = data.accounts[account];
  if (!dossier) return [note("Dealings are kept for the first alerts only. Give a smaller --budget.")];
  if (!dossier.partners.length) return [note("It has no payments.")];
  const around = dossier.partners.map(([name]) => name).filter((name) => name !== dossier.name);
  const known = Object.values(data.accounts).filter(({ name }) => name === dossier.name || around.includes(name));
  const picture = network(around, dossier.name, known, "Arrows follow the money. A square is a known fraud.");
  const panels = element("div", { class: "panels" }, partnerTable(dossier), picture);
  return dossier.payments.length ? [panels, timeline(dossier, width)] : [panels];
}

function pictureOf(accounts) {
  const dossiers = accounts.slice(0, 16).map((account) => data.accounts[account]).filter(Boolean);
  const names = dossiers.map(({ name }) => name);
  const isLinked = dossiers.some(({ name, partners }) => partners.some(([other]) => other !== name && names.includes(other)));
  const which = names.length < accounts.length ? `the first ${names.length}` : "the";
  return isLinked ? [network(names, null, dossiers, `Payments among ${which} members.`)] : [];
}

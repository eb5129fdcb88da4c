function showCircuits(root, data) {
  const form = root.querySelector("form").elements;
  const svg = root.querySelector("svg");
  const [boxWidth, boxHeight] = data.box;
  const part = (name) => root.querySelector(`.${name}`);
  const signed = (value) => (value == null ? "not measured" : value > 0 ? `+${value}` : `${value}`);
  let circuit, edges; // those on show; each edge also has its rank, its path and its row
  let selected = null; // a node's number
  let order = { key: "rank", sign: 1 };

  // Text goes in as text, never as markup, since prompts and names are the user's.
  function add(parent, tag, attributes = {}, text = "") {
    const element = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
    return element;
  }

  function offerSizes() {
    const sizes = Object.keys(data.circuits[form.circuit.value].layouts).map(Number);
    const wanted = Number(form.size.value) || data.usual;
    form.size.replaceChildren(...sizes.map((size) => new Option(size, size)));
    form.size.value = sizes.findLast((size) => size <= wanted) ?? sizes[0];
  }

  function draw() {
    offerSizes();
    circuit = data.circuits[form.circuit.value];
    const size = Number(form.size.value);
    const layout = circuit.layouts[size];
    const theirs = data.circuits[form.other.value]?.edges.slice(0, size).map((edge) => edge.name);
    edges = circuit.edges.slice(0, size).map((edge, index) => (
      { ...edge, rank: index + 1, isOwn: theirs && !theirs.includes(edge.name) }));
    if (!(selected in layout.nodes)) selected = null;
    svg.replaceChildren();
    svg.setAttribute("viewBox", `0 0 ${layout.width} ${layout.height}`);
    svg.style.maxWidth = `${1.2 * layout.width}px`;
    svg.style.minWidth = `${0.7 * layout.width}px`;
    for (const edge of edges.toReversed()) drawEdge(edge, layout.routes[edge.rank - 1]);
    for (const [node, [x, y]] of Object.entries(layout.nodes)) drawNode(Number(node), x, y);
    refresh();
  }

  function drawEdge(edge, route) {
    const pieces = route.slice(1).map(([x, y], index) => {
      const [x0, y0] = route[index];
      return `C${x0},${(y0 + y) / 2} ${x},${(y0 + y) / 2} ${x},${y}`;
    });
    const [stroke, width] = edge.looks;
    edge.path = add(svg, "path", {
      d: `M${route[0]} ${pieces.join(" ")}`, fill: "none", stroke, "stroke-width": width,
      "stroke-dasharray": edge.isOwn ? "5 4" : "none",
    });
    respond(edge.path, edge);
  }

  function drawNode(node, x, y) {
    const { name, label, fill } = circuit.nodes[node];
    const group = add(svg, "g", { tabindex: 0, role: "button", "aria-label": name, "data-node": node });
    const corner = { x: x - boxWidth / 2, y: y - boxHeight / 2 };
    add(group, "rect", { ...corner, width: boxWidth, height: boxHeight, rx: 4, fill, stroke: "#4a5565" });
    add(group, "text", { x, y: y + 4, "text-anchor": "middle" }, label);
    group.onclick = () => select(node === selected ? null : node);
    group.onkeydown = (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      group.onclick();
    };
  }

  function respond(element, edge) {
    element.onpointerenter = () => highlight(edge);
    element.onpointerleave = () => highlight(null);
  }

  function select(node) {
    selected = node;
    refresh();
  }

  const touches = (edge) => selected === null || edge.from === selected || edge.to === selected;

  function refresh() {
    for (const group of svg.querySelectorAll("g")) {
      const isSelected = Number(group.dataset.node) === selected;
      group.setAttribute("aria-pressed", isSelected);
      group.firstChild.setAttribute("stroke-width", isSelected ? 2.5 : 0.6);
    }
    listEdges();
    describeNode();
    highlight(null);
  }

  function highlight(pointed) {
    for (const edge of edges) {
      edge.path.setAttribute("opacity", edge === pointed ? 1 : touches(edge) ? 0.6 : 0.08);
      edge.row?.classList.toggle("pointed", edge === pointed);
    }
    const shared = edges.filter((edge) => !edge.isOwn).length;
    part("readout").value = pointed ? `${pointed.name}: rank ${pointed.rank}, effect ${signed(pointed.effect)}`
      : form.other.value ? `${shared} of these ${edges.length} edges are as high in the other circuit. The rest are dashed.`
      : "Point at an edge, or select a node by a click or with Tab and Enter.";
  }

  function listEdges() {
    const { key, sign } = order;
    const compare = (a, b) => (key === "name" ? a.name.localeCompare(b.name, "en", { numeric: true }) : a[key] - b[key]);
    const body = root.querySelector("tbody");
    body.replaceChildren();
    for (const edge of edges.filter(touches).sort((a, b) => sign * compare(a, b))) {
      edge.row = add(body, "tr");
      for (const cell of [edge.rank, edge.name, signed(edge.effect)]) add(edge.row, "td", {}, cell);
      respond(edge.row, edge);
    }
    for (const button of root.querySelectorAll("th button")) {
      const direction = sign > 0 ? "ascending" : "descending";
      button.parentElement.setAttribute("aria-sort", button.dataset.key === key ? direction : "none");
    }
  }

  function describeNode() {
    const [panel, node] = [part("node"), circuit.nodes[selected]];
    panel.replaceChildren();
    if (!node) return;
    add(panel, "h3", {}, node.name);
    if ("direct" in node) {
      add(panel, "p", {}, `Direct effect: ${signed(node.direct)}. Lost without it: ${signed(node.knockOut)}.`);
    }
    if (!node.attention) return;
    const shares = circuit.spans.map((span, index) => [span, node.attention[index]]).sort((a, b) => b[1] - a[1]);
    const listed = shares.filter(([, share]) => share > 0).map(([span, share]) => `${span} ${share.toFixed(2)}`);
    add(panel, "p", {}, `Attention from the last token: ${listed.join(", ")}.`);
    circuit.examples.forEach((example, index) => {
      const prompt = add(panel, "p", { class: "prompt" });
      example.tokens.forEach((token, at) => {
        const share = node.examples[index][at];
        const style = `background: rgb(224 130 20 / ${Math.sqrt(share)})`;
        add(prompt, "span", { style, title: `${example.spans[at]}: ${share}` }, token);
      });
      add(prompt, "i", {}, ` →${example.answer}, not${example.wrong_answer}`);
    });
  }

  for (const button of root.querySelectorAll("th button")) {
    button.onclick = () => {
      const key = button.dataset.key;
      order = { key, sign: order.key === key ? -order.sign : key === "effect" ? -1 : 1 };
      listEdges();
    };
  }
  form.save.onclick = () => {
    const link = document.createElement("a");
    link.href = `data:image/svg+xml,${encodeURIComponent(new XMLSerializer().serializeToString(svg))}`;
    link.download = "circuit.svg";
    link.click();
  };
  for (const menu of [form.circuit, form.other]) {
    data.circuits.forEach(({ name }, index) => menu.add(new Option(name, index)));
  }
  root.onchange = draw;
  root.onkeydown = (event) => event.key === "Escape" && select(null);
  // After Back, a browser may set the controls without an event.
  addEventListener("pageshow", () => setTimeout(draw));
  draw();
}

// Moves the map, keeps its scale bar true, and lays tiles under it.

const MAX_ZOOM = 512;
const TILE_PIXELS = 256;
const DEEPEST_TILES = 19;

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 */
export function find(selector, type) {
  const element = document.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${selector}`);
  return element;
}

/**
 * Gives a function that fills the map's view with tiles.
 * @param {SVGSVGElement} map
 * @param {string} address With {z}, {x} and {y}.
 */
function startTiles(map, address) {
  const layer = document.createElementNS(map.namespaceURI, "g");
  layer.id = "tiles";
  map.prepend(layer);
  const unit = Number(map.dataset.unit);
  // The world's north-west corner, in the map's units.
  const [west, north] = [(-Math.PI - Number(map.dataset.east)) / unit, (Number(map.dataset.north) - Math.PI) / unit];
  /** @type {Map<string, Element>} */
  let laid = new Map();

  return (/** @type {{x: number, y: number}} */ middle, /** @type {number} */ unitsPerPixel) => {
    const world = (2 * Math.PI) / unit;
    const z = Math.min(Math.max(Math.round(Math.log2(world / unitsPerPixel / TILE_PIXELS)), 0), DEEPEST_TILES);
    const [count, size] = [2 ** z, world / 2 ** z];
    const [across, down] = [(map.clientWidth * unitsPerPixel) / 2, (map.clientHeight * unitsPerPixel) / 2];
    const [left, top] = [middle.x - across - west, Math.max(middle.y - down - north, 0)];
    const before = laid;
    laid = new Map();
    for (let x = Math.floor(left / size); x * size < middle.x + across - west; x++) {
      for (let y = Math.floor(top / size); y < count && y * size < middle.y + down - north; y++) {
        const tile = before.get(`${z}/${x}/${y}`) ?? document.createElementNS(map.namespaceURI, "image");
        laid.set(`${z}/${x}/${y}`, tile);
        if (tile.isConnected) continue;
        const column = ((x % count) + count) % count;
        const href = address.replace("{z}", `${z}`).replace("{x}", `${column}`).replace("{y}", `${y}`);
        const attributes = { href, x: west + x * size, y: north + y * size, width: size, height: size };
        for (const [name, value] of Object.entries(attributes)) tile.setAttribute(name, `${value}`);
        layer.append(tile);
      }
    }
    for (const [key, tile] of before) if (!laid.has(key)) tile.remove();
  };
}

/**
 * Gives a function that points out a spot.
 * @param {string} [tiles] Their address.
 */
export function startMap(tiles) {
  const map = find("#map", SVGSVGElement);
  const { width, height } = map.viewBox.baseVal;
  const layTiles = tiles ? startTiles(map, tiles) : null;
  const view = { x: 0, y: 0, zoom: 1 };
  const unitsPerPixel = () => Math.max(width / map.clientWidth, height / map.clientHeight) / view.zoom;

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} zoom
   */
  function look(x, y, zoom) {
    view.x = Math.min(Math.max(x, -width / 2), width / 2);
    view.y = Math.min(Math.max(y, -height / 2), height / 2);
    view.zoom = Math.min(Math.max(zoom, 1), MAX_ZOOM);
    const [across, down] = [width / view.zoom, height / view.zoom];
    map.setAttribute("viewBox", `${view.x - across / 2} ${view.y - down / 2} ${across} ${down}`);
    map.style.fontSize = `${11 * unitsPerPixel()}px`;
    map.classList.toggle("zoomed", view.zoom > 1);
    layTiles?.(view, unitsPerPixel());

    // Mercator's scale changes with the latitude. The bar is true in the middle of the view.
    const stretch = Math.cosh(Number(map.dataset.north) - view.y * Number(map.dataset.unit));
    const metresPerPixel = (unitsPerPixel() * Number(map.dataset.metres)) / stretch;
    const most = 140 * metresPerPixel;
    const power = 10 ** Math.floor(Math.log10(most));
    const metres = Number((power * ([5, 2].find((step) => step * power <= most) ?? 1)).toPrecision(1));
    const scale = find("#scale", HTMLElement);
    scale.style.width = `${metres / metresPerPixel}px`;
    scale.textContent = metres < 1000 ? `${metres} m` : `${metres / 1000} km`;
  }

  find("#closer", HTMLElement).onclick = () => look(view.x, view.y, view.zoom * 2);
  find("#farther", HTMLElement).onclick = () => look(view.x, view.y, view.zoom / 2);
  find("#whole", HTMLElement).onclick = () => look(0, 0, 1);
  const spotOf = (/** @type {MouseEvent} */ event) =>
    new DOMPoint(event.clientX, event.clientY).matrixTransform(map.getScreenCTM()?.inverse());
  map.ondblclick = (event) => {
    const spot = spotOf(event);
    look(spot.x, spot.y, view.zoom * 2);
  };
  // A bare wheel scrolls the page. A pinch on a touchpad arrives as a wheel with Ctrl.
  map.onwheel = (event) => {
    if (!event.ctrlKey) return;
    event.preventDefault();
    const zoom = Math.min(view.zoom * 2 ** Math.min(Math.max(-event.deltaY / 60, -1), 1), MAX_ZOOM);
    const [spot, share] = [spotOf(event), view.zoom / zoom];
    look(spot.x + (view.x - spot.x) * share, spot.y + (view.y - spot.y) * share, zoom);
  };
  map.onpointerdown = (start) => {
    const { x, y } = view;
    map.setPointerCapture(start.pointerId);
    map.onpointermove = ({ clientX, clientY, buttons }) => {
      if (!buttons || view.zoom === 1) return;
      look(x + (start.clientX - clientX) * unitsPerPixel(), y + (start.clientY - clientY) * unitsPerPixel(), view.zoom);
    };
  };
  window.onresize = () => look(view.x, view.y, view.zoom);
  look(0, 0, 1);

  return (/** @type {[number, number]} */ [x, y]) => {
    find("#chosen", SVGElement).setAttribute("d", `M${x} ${y}h0`);
    look(x, y, Math.max(view.zoom, 4));
    map.scrollIntoView({ block: "center" });
  };
}

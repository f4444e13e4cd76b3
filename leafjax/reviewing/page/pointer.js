// Clicks, drags and scrolling on the photo.

const [REACH, LEAST_DRAG] = [9, 4];

/** The index of the dot at a place, or -1. */
export function dotAt(viewer, [x, y]) {
  let [nearest, least] = [-1, REACH / viewer.zoom];
  for (const [index, [across, down]] of viewer.scene.points.entries()) {
    const gap = Math.hypot(across - x, down - y);
    if (gap < least) [nearest, least] = [index, gap];
  }
  return nearest;
}

export function listen(viewer, { onClick, onMove }) {
  const { canvas } = viewer;
  let grip = null;
  canvas.onpointerdown = (event) => {
    if (!viewer.scene || event.button) return;
    const [place, { scene }] = [viewer.placeOf(event), viewer];
    const dot = viewer.showsDots ? dotAt(viewer, place) : -1;
    grip = { event, place, dot, scene, before: scene.points, isDrag: false };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (grip?.scene !== viewer.scene) return;
    const way = Math.hypot(event.clientX - grip.event.clientX, event.clientY - grip.event.clientY);
    grip.isDrag ||= way > LEAST_DRAG;
    if (!grip.isDrag) return;
    const place = viewer.placeOf(event);
    if (grip.dot < 0) viewer.pan(grip.place.map((at, axis) => at - place[axis]));
    else viewer.scene.points = grip.before.with(grip.dot, viewer.clamped(place, viewer.field));
    viewer.draw();
  };
  canvas.onpointerup = () => {
    if (grip?.scene === viewer.scene) {
      if (!grip.isDrag) onClick(grip.place);
      else if (grip.dot >= 0) onMove(viewer.scene.points);
    }
    grip = null;
  };
  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      // A pinch comes as scrolling with Ctrl, in smaller steps.
      const factor = Math.exp(-event.deltaY / (event.ctrlKey ? 100 : 400));
      if (viewer.scene) viewer.zoomBy(factor, viewer.placeOf(event));
    },
    { passive: false },
  );
}

"""How fast the review page is, with 10,000 photos and with 5,000 dots on 20 megapixels.

Usage: python benchmarks/review_speed.py    (needs the `test` extra, and Chromium on the PATH)

The tables are those of 20 counted photos, repeated under other names.
"""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright
from tabulate import tabulate

import leafjax

PHOTOS, COPIES, DOTS = 20, 500, 5000
SHOWN = "() => document.getElementById('message').hidden"
NEXT = """async () => {
  const start = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "n", bubbles: true }));
  do await new Promise(requestAnimationFrame); while (!document.getElementById("message").hidden);
  return performance.now() - start;
}"""
FRAMES = """async () => {
  const start = performance.now();
  for (let frame = 0; frame < 60; frame++) {
    const turn = { deltaY: frame < 30 ? -15 : 15, clientX: 500 + 5 * frame, clientY: 400 };
    document.getElementById("canvas").dispatchEvent(new WheelEvent("wheel", turn));
    await new Promise(requestAnimationFrame);
  }
  return 60000 / (performance.now() - start);
}"""


def many_photos(folder: Path) -> None:
    leafjax.write_rosettes(folder / "data", PHOTOS)
    leafjax.count(folder / "data/images", folder / "results")
    run = json.loads((folder / "results/run.json").read_text())
    for copy in range(COPIES):
        shutil.copytree(folder / "data/images", folder / f"photos/{copy}", copy_function=os.link)
    run["sources"] = {f"{n}/{k}": v for n in range(COPIES) for k, v in run["sources"].items()}
    (folder / "results/run.json").write_text(json.dumps(run))
    for table in (folder / "results/counts.csv", folder / "results/points.csv"):
        header, *lines = table.read_text().splitlines(keepends=True)
        table.write_text(header + "".join(f"{n}/{line}" for n in range(COPIES) for line in lines))


def many_dots(folder: Path) -> None:
    (folder / "photos").mkdir(parents=True)
    rng = np.random.default_rng(0)
    texture = rng.integers(255, size=(300, 400, 3), dtype=np.uint8)
    cv2.imwrite(str(folder / "photos/a.jpg"), cv2.resize(texture, (5200, 3900)))
    leafjax.count(folder / "photos", folder / "results", model="wheat", scale=0.1)
    dots = "".join(f"a.jpg,{x:.1f},{y:.1f},1\n" for x, y in rng.uniform(0, 3900, (DOTS, 2)))
    (folder / "results/points.csv").write_text("image,x,y,score\n" + dots)


@contextlib.contextmanager
def reviewing(page: Page, folder: Path) -> Iterator[tuple[float, psutil.Process]]:
    """Gives the seconds from the command to the first photo, and the server."""
    options = folder / "results", "--images", folder / "photos", "--no-browser"
    start, command = time.perf_counter(), [sys.executable, "-m", "leafjax", "review", *options]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline().split()[1])
            page.wait_for_function(SHOWN)
            yield time.perf_counter() - start, server
        finally:
            server.terminate()
            server.communicate()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        many_photos(many := Path(scratch, "many"))
        many_dots(large := Path(scratch, "large"))
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1366, "height": 768}, bypass_csp=True)
            with reviewing(page, many) as (first, server):
                time.sleep(10)  # while the model for the outlines loads
                waits = [time.sleep(0.3) or page.evaluate(NEXT) for _ in range(20)]
                memory = server.memory_info().rss / 1e9
            with reviewing(page, large):
                frames = page.evaluate(FRAMES)
    header = "First photo, s", "Next photo, ms", "Server, GB", "Frames a second"
    print(
        tabulate(
            [[first, statistics.median(waits), memory, frames]], header, "github", floatfmt=".2f"
        )
    )


if __name__ == "__main__":
    main()

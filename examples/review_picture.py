"""Take a screenshot of `suffuse review` on a table in which a few rows have labels.

python examples/review_picture.py banking77.csv.gz --target target docs/images/review.png

It needs Playwright and Chromium. All labels but a random few are blanked in a copy of the table.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from playwright.sync_api import sync_playwright

N_LABELS = 400


def take_screenshot(address: str, picture: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 720})
        page.goto(f"{address}#see")
        page.locator(".curve").wait_for(timeout=300_000)
        page.keyboard.press("l")
        page.locator("[data-ready]").wait_for()
        while not page.locator(".choice .bar").count():  # A random check shows no prediction.
            page.keyboard.press("x")
            page.locator("[data-ready]").wait_for()
        page.locator(".evidence li").first.wait_for()
        page.screenshot(path=picture, animations="disabled")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", type=Path, help="a CSV with a label in each row")
    parser.add_argument("--target", required=True, help="the column of labels")
    parser.add_argument("picture", help="a .png file")
    arguments = parser.parse_args()

    table, target = pd.read_csv(arguments.table), arguments.target
    table[target] = table[target].sample(N_LABELS, random_state=0)
    with tempfile.TemporaryDirectory() as folder:
        data, labels = Path(folder, arguments.table.name), Path(folder, "labels.csv")
        table.to_csv(data, index=False)
        command = [sys.executable, "-m", "suffuse", "review", data, "-t", target, "-o", labels]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                take_screenshot(server.stdout.readline().strip(), arguments.picture)
            finally:
                server.kill()


if __name__ == "__main__":
    main()

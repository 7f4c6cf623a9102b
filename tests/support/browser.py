"""Headless Chromium, for the live page and the report."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

DESKTOP = {"width": 1440, "height": 810}
PHONE = {"width": 320, "height": 640}
MARKUP = "<img src=x onerror=alert(1)>"
_ARGUMENTS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]

_LIST_LAYOUT_FAULTS = r"""() => {
    const faults = [];
    const pageWidth = Math.min(document.body.getBoundingClientRect().right, innerWidth);
    if (document.documentElement.scrollWidth > innerWidth) faults.push("the page scrolls sideways");
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
        const node = walker.currentNode;
        if (!node.parentElement.checkVisibility() || node.parentElement.closest("#announcement")) continue;
        const right = node.parentElement.closest(".card")?.getBoundingClientRect().right ?? pageWidth;
        for (const word of node.data.matchAll(/[\p{L}\p{N}]+/gu)) {
            const range = new Range();
            range.setStart(node, word.index);
            range.setEnd(node, word.index + word[0].length);
            const boxes = [...range.getClientRects()];
            if (boxes.some((box) => box.top >= boxes[0].bottom - 3)) faults.push(`${word[0]} is broken`);
            if (boxes.some((box) => box.right > Math.min(right, pageWidth))) faults.push(`${word[0]} is cut off`);
        }
    }
    for (const canvas of document.querySelectorAll(".chart canvas")) {
        const {width, height} = canvas.getBoundingClientRect();
        if (Math.abs(canvas.width / canvas.height / (width / height) - 1) > 0.05) faults.push("a chart is stretched");
    }
    return faults;
}"""


@contextmanager
def launch_chromium():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_ARGUMENTS)
        try:
            yield browser
        finally:
            browser.close()


def open_page(browser, url, viewport=DESKTOP, **options):
    """Open `url`. The page's lists `errors` and `requested_urls` fill as it runs."""
    page = browser.new_page(viewport=viewport, **{"reduced_motion": "reduce"} | options)
    page.errors, page.requested_urls = [], []
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    page.on("request", lambda request: page.requested_urls.append(request.url))
    page.goto(url)
    return page


def wait_for_frame(page):
    page.evaluate("new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))")


def list_layout_faults(page):
    """List the words that are broken or cut off, and the charts that are stretched."""
    wait_for_frame(page)
    return page.evaluate(_LIST_LAYOUT_FAULTS)


def read_pixels(page, selector):
    """Return the canvas's [red, green, blue, alpha] values as one flat list."""
    return page.eval_on_selector(
        selector, "canvas => [...canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data]"
    )


def measure_colored_fraction(page, lane):
    """Return the fraction of a lane's canvas that has a color other than the greys of its grid and labels."""
    return page.eval_on_selector(
        f"{lane} .chart canvas",
        """canvas => {
            const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            let count = 0;
            for (let i = 0; i < data.length; i += 4) {
                const rgb = [data[i], data[i + 1], data[i + 2]];
                count += data[i + 3] > 128 && Math.max(...rgb) - Math.min(...rgb) > 60;
            }
            return count / (data.length / 4);
        }""",
    )


def is_dark(page):
    return page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128")

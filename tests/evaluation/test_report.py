import base64

import cv2
import numpy as np
import pytest
from browser import chromium, page  # noqa: F401
from labelled import scene, shifted, write_images, write_plain

import saliflow
from saliflow.core.errors import StoreError

ODD_NAME = "<img src=x onerror=alert(1)> $x_{"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    root = tmp_path_factory.mktemp("reported")
    data = write_plain(root / "mine")
    for name, row in (("hall", 2), ("desk", 11)):
        maps = scene(row=row)[1]
        maps[5, 24:] = 255 * (name == "desk")
        write_images(root / "theirs" / name, maps)
    methods = {"off": saliflow.method(shifted, by=2), "exact": shifted, ODD_NAME: root / "theirs"}
    for _ in range(2):
        with pytest.warns(UserWarning, match="no maps"):
            saliflow.evaluate(data, root / "out", methods, workers=1)
    # Alone in a folder, so that it can lean on no other file.
    return saliflow.report(root / "out", root / "alone/page.html").as_uri()


def test_tables_sort_with_failures_last(page, report):  # noqa: F811
    page.goto(report)
    table = page.locator("table.sortable").first

    def order():
        return table.locator("td.name").all_inner_texts()

    assert order() == ["off", "exact", ODD_NAME]
    table.get_by_role("button", name="F", exact=True).click()
    assert order() == ["exact", "off", ODD_NAME]
    table.locator("th").nth(1).click()
    assert order() == ["off", "exact", ODD_NAME]
    assert table.locator("tr").last.locator("td").nth(1).inner_text() == "failed"
    assert f"mine/road ({ODD_NAME})" in page.locator(".box.bad").inner_text()
    assert page.get_by_label("indoor, 2 videos").locator("tbody tr").count() == 3


def test_plots_significance_and_the_worst_frames_are_there(page, report):  # noqa: F811
    page.goto(report)
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    captions = " ".join(page.locator(".figures figcaption").all_inner_texts())
    assert all(
        word in captions for word in ("Precision against recall", "ROC", "against speed", "pinned run")
    )
    assert page.locator(".matrix").first.locator("td.best").first.inner_text().startswith("+0.250")
    worst = page.locator(".worst").last.locator("figure").first
    assert worst.inner_text().strip() == "desk, frame 5: PWC 25.000"
    jpeg = base64.b64decode(worst.locator("img").get_attribute("src").partition(",")[2])
    bottom_row = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)[-2]
    assert bottom_row[[24, 76, 128]] == pytest.approx([30, 0, 255], abs=8)


def test_a_report_replaces_an_earlier_one_but_no_other_page(tmp_path):
    saliflow.evaluate(write_plain(tmp_path / "mine", ["a"], frames=2), tmp_path / "out", "center")
    path = saliflow.report(tmp_path / "out")
    assert saliflow.report(tmp_path / "out") == path
    path.write_text("<!doctype html>\n<p>My notes")
    with pytest.raises(StoreError, match="would be replaced"):
        saliflow.report(tmp_path / "out")

"""The `check_page` fixture must still find a violation among the repeated elements of a page."""

import pytest

PAGE = """<!doctype html><html lang="en"><title>Rows</title><link rel="icon" href="data:,">
<main><h1>Rows</h1><table><tr><th>Value</th></tr>{}</table></main></html>"""
ROW = "<tr><td>text</td></tr>"


@pytest.mark.parametrize(
    ("cell", "rule"),
    [
        ('<td style="color: #eee">text</td>', "color-contrast"),
        ('<td><a href="#"></a></td>', "link-name"),
    ],
)
def test_one_inaccessible_row_among_many_is_reported(check_page, tmp_path, cell, rule):
    (tmp_path / "page.html").write_text(PAGE.format(f"{ROW * 50}<tr>{cell}</tr>{ROW * 50}"))
    with pytest.raises(AssertionError, match=rule):
        check_page(tmp_path / "page.html")

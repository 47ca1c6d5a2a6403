"""Turn an executed notebook into the page that Sphinx reads.

What ``soesn.report`` showed becomes prose, figures and verdicts, outside the boxes of the code.
"""

import base64
import copy
import hashlib
import json
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell

from builder import exhibits
from builder.execution import facts, gather
from builder.scorecard import badge


def for_site(
    notebook: NotebookNode, claims: Mapping[str, Any]
) -> tuple[NotebookNode, dict[str, bytes]]:
    """Return the notebook as the site shows it, and its figures by file name."""
    page, images = copy.deepcopy(notebook), dict[str, bytes]()
    cells, banners = [], []
    anchors = iter(exhibits.anchors(gather(notebook, "caption")))
    for cell in page.cells:
        outputs = cell.get("outputs", [])
        tags = cell.metadata.get("tags", [])
        banners += [output for output in outputs if "simulated" in facts(output)]
        cells.append(cell)
        if not outputs or {"remove-output", "remove-cell"} & set(tags):
            continue
        cell.outputs = []
        for is_report, group in groupby(outputs, lambda output: bool(facts(output))):
            if is_report:
                cells.append(new_markdown_cell(_myst(list(group), claims, images, anchors)))
            elif cells[-1] is cell:
                cell.outputs = list(group)
            else:
                cells.append(
                    new_code_cell(outputs=list(group), metadata={"tags": ["remove-input"]})
                )
    if banners:
        title, _, rest = cells[0].source.partition("\n")
        warning = banners[0].data["text/markdown"].removeprefix("> ")
        cells[0].source = f"{title}\n\n:::{{warning}}\n{warning}\n:::\n{rest}"
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    page.cells = cells
    page.metadata.pop("soesn", None)
    return page, images


def _myst(
    outputs: list[NotebookNode],
    claims: Mapping[str, Any],
    images: dict[str, bytes],
    anchors: Iterator[str],
) -> str:
    blocks, image = [], None
    for output in outputs:
        known, text = facts(output), output.data.get("text/markdown", "")
        if "caption" in known:
            anchor = next(anchors)
            blocks.append(f'<div class="anchor" id="{anchor}"></div>')
            blocks.append(exhibits.index_entries(known["caption"]["label"]))
            text += f'&nbsp;<a class="permalink" href="#{anchor}" title="Link to this">#</a>'
        if known.keys() & {"cells", "slider"}:
            blocks.append(f"```{{raw}} html\n{' '.join(output.data['text/html'].split())}\n```")
        elif "image" in known:
            image = output  # its caption comes next
        elif "caption" in known and image:
            blocks.append(_figure(image, text, images))
            image = None
        elif "caption" in known:
            blocks.append(f":::{{div}} table-caption\n{text}\n:::")
        elif "verdict" in known:
            blocks.append(_verdict(known["verdict"], claims))
        elif "table" in known:
            name, _, counts = output.data["text/plain"].partition(":")
            blocks.append(f":::{{div}} stored-rows\n`{name}`:{counts}\n:::")
        elif "prose" in known:
            blocks.append(text)
    return "\n\n".join(blocks)


def _figure(image: NotebookNode, caption: str, images: dict[str, bytes]) -> str:
    png = base64.b64decode(image.data["image/png"])
    name = f"figure-{hashlib.sha256(png).hexdigest()[:16]}.png"
    images[name] = png
    about = image.metadata["image/png"]
    options = f":alt: {json.dumps(about['alt'], ensure_ascii=False)}\n:width: {about['width']}px"
    return f":::{{figure}} /{name}\n{options}\n\n{caption}\n:::"


def _verdict(verdict: Mapping[str, Any], claims: Mapping[str, Any]) -> str:
    claim = claims.get(verdict["id"], {"text": verdict["id"]})["text"]
    return (
        f"(claim-{verdict['id']})=\n:::{{div}} verdict {verdict['outcome'].replace(' ', '-')}\n"
        f"{badge(verdict['outcome'])} The paper's claim: **{claim}**\n\n"
        f"{verdict['evidence']}\n:::"
    )

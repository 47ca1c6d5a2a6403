"""Every numbered figure, table and equation of the two papers has a page."""

import ast
import re

import pytest

from builder import contents, execution, scorecard
from builder.contents import Page
from builder.exhibits import named

FIGURES = {"lee_loo": 20, "tong_yu": 9}
TABLES = {"lee_loo": 6, "tong_yu": 1}
LEE_LOO_EQUATIONS = 24
# Our copy of Tong & Yu lacks its equations and their numbers. These are where its text leads in
# to one, and the labels of ours.
TONG_YU_EQUATIONS = {
    "§3.1, the optimization problem": "lssvm-problem",
    "§3.1, the decision function": "lssvm-decision",
    "§3.2, the hidden vector sequence": "lstm-hidden",
    "§3.2, the predicted sequence": "lstm-output",
    "§4.1, the error of a position": "position-error",
}


def text(page, cell_type):
    cells = execution.read_source(page).cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == cell_type)


def prose_of(part):
    pages = [page for page in contents.pages() if page.name.startswith(f"notebooks/{part}/")]
    return "\n".join(text(page, "markdown") for page in pages)


def labelled(code):
    """The figures and tables that code has a label for. A mention in a caption does not count."""
    strings = [node.value for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Constant)]
    labels = [s for s in strings if re.fullmatch(r"(Figs?\.|Tables?) [\d–]+[ab]?", str(s))]
    return set().union(*map(named, labels))


def tagged(prose):
    """The numbers of the displayed equations. One may stand for two of the paper's."""
    return {int(n) for tag in re.findall(r"\\tag\{([\d, ]+)\}", prose) for n in tag.split(",")}


@pytest.mark.parametrize(
    ("paper", "label"),
    [
        (paper, f"{kind} {number}")
        for kind, counts in {"Fig.": FIGURES, "Table": TABLES}.items()
        for paper, count in counts.items()
        for number in range(1, count + 1)
    ],
)
def test_each_figure_and_table_has_a_page(paper, label):
    exhibits = scorecard.read_papers()[paper]["exhibits"]
    (page,) = (Page(f"notebooks/{e['page']}") for e in exhibits if e["label"] == label)
    assert page in contents.pages()
    assert label in labelled(text(page, "code"))


def test_each_equation_of_lee_and_loo_has_a_page():
    assert tagged(prose_of("soconvesn")) == set(range(1, LEE_LOO_EQUATIONS + 1))


def test_each_equation_of_tong_and_yu_has_a_page():
    labels = re.findall(r"^\$\$ \((.+)\)$", prose_of("cuckoo"), re.MULTILINE)
    assert [where for where, label in TONG_YU_EQUATIONS.items() if label not in labels] == []


def test_no_claim_is_still_to_come():
    claims = scorecard.claims().values()
    assert {Page(f"notebooks/{claim.get('page')}") for claim in claims} <= set(contents.pages())


def test_a_mention_is_not_a_page():
    assert labelled('figure(f, "Figs. 2–3", "As in Fig. 4.")  # Table 1') == {"Fig. 2", "Fig. 3"}
    assert tagged(r"See Eq. 3. $$ x = 1 \tag{11, 13} $$") == {11, 13}
